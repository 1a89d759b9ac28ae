---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: syncs.croft.dev
spec:
  group: croft.dev
  names:
    categories:
    - croft
    kind: Sync
    listKind: SyncList
    plural: syncs
    shortNames:
    - sy
    singular: sync
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.identity
      name: Identity
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Sync keeps the objects that a source describes applied to the
          cluster.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: SyncSpec says what to apply, where, and as whom.
            properties:
              deletionPolicy:
                default: Keep
                description: DeletionPolicy Delete removes the Sync's objects with
                  it. Keep leaves them.
                enum:
                - Keep
                - Delete
                type: string
              prune:
                default: true
                description: Prune deletes the objects that the source no longer holds.
                type: boolean
              serviceAccountName:
                description: |-
                  ServiceAccountName is an account in the Sync's namespace to run as. Naming
                  one takes the right to impersonate it. Without it, the namespace decides.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              source:
                description: Source is where the manifests come from.
                properties:
                  git:
                    description: Git is a Git repository.
                    properties:
                      branch:
                        description: Branch to follow. The default is the repository's
                          default branch.
                        maxLength: 255
                        type: string
                      url:
                        description: URL of the repository. Credentials go in source.secretRef.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: url starts with https:// or http://
                          rule: self.matches('^https?://[^/]')
                        - message: put the password in a Secret and name it in source.secretRef
                          rule: '!self.matches(''^https?://[^/@]*:[^/@]*@'')'
                    required:
                    - url
                    type: object
                  include:
                    description: |-
                      Include names more folders that an inheriting Sync may read, such as
                      shared Kustomize bases, when it runs as someone other than its parent.
                    items:
                      description: SourcePath is a slash-separated path inside a source.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: a path starts at the root of the source and cannot
                          hold ..
                        rule: '!self.matches(''(^|/)[.][.](/|$)'')'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  interval:
                    description: Interval is the time between looks at the source.
                      The default is 1m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: interval is a duration of at least 1s, such as 30s
                        or 5m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('1s')
                  path:
                    description: Path is the folder to render, from the root of the
                      source.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: a path starts at the root of the source and cannot
                        hold ..
                      rule: '!self.matches(''(^|/)[.][.](/|$)'')'
                  secretRef:
                    description: 'SecretRef names a Secret with credentials: username
                      and password, or bearerToken.'
                    properties:
                      name:
                        description: Name of the object.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give git, or a path in the source of the Sync that applies
                    this one
                  rule: has(self.git) || has(self.path)
                - message: an inherited source takes its credentials and interval
                    from its parent
                  rule: has(self.git) || (!has(self.secretRef) && !has(self.interval))
                - message: include is for inherited sources; a Sync reads all of its
                    own
                  rule: '!has(self.git) || !has(self.include)'
              suspend:
                description: Suspend stops applying, pruning and drift repair.
                type: boolean
              targetNamespace:
                description: TargetNamespace is for objects that name none. The default
                  is the Sync's own.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            required:
            - source
            type: object
          status:
            default:
              observedGeneration: 0
            description: SyncStatus is what Croft has made of a Sync.
            properties:
              conditions:
                description: Conditions follow kstatus.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              defaultIdentity:
                description: |-
                  DefaultIdentity is the user that a Sync in this namespace runs as when it
                  names no ServiceAccount, as last seen.
                type: string
              identity:
                description: Identity is the user that the Sync was authorised to
                  run as.
                type: string
              lastHandledRequest:
                description: LastHandledRequest is the last value of croft.dev/requested-at
                  that was acted on.
                type: string
              objects:
                description: Objects is the number of objects in that revision.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              parent:
                description: Parent is the namespace/name of the Sync that applied
                  this one.
                type: string
              revision:
                description: Revision is the last revision that was applied in full,
                  such as main@sha1:COMMIT.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
