package v1

// RenderSpec holds the fields of a Sync that shape its render.
type RenderSpec struct{}
