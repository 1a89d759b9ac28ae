package v1

// Reasons of the Ready condition of a Tenant.
const (
	ReasonReady                = "Ready"
	ReasonGuardNotInForce      = "GuardNotInForce"
	ReasonNamespaceUnavailable = "NamespaceUnavailable"
	ReasonRoleNotFound         = "RoleNotFound"
	ReasonInvalidSpec          = "InvalidSpec"
	ReasonProgressing          = "Progressing"
	ReasonApplyFailed          = "ApplyFailed"
)

// Reasons of the Ready condition of a Sync, besides Ready, Progressing and ApplyFailed.
const (
	ReasonSuspended       = "Suspended"
	ReasonWaiting         = "Waiting"
	ReasonIdentityChanged = "IdentityChanged"
	ReasonSourceFailed    = "SourceFailed"
	ReasonRenderFailed    = "RenderFailed"
	ReasonPruneFailed     = "PruneFailed"
	ReasonUnhealthy       = "Unhealthy"
	ReasonContested       = "Contested"
	ReasonStateFailed     = "StateFailed"
	ReasonDeleting        = "Deleting"
)
