---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tenants.croft.dev
spec:
  group: croft.dev
  names:
    categories:
    - croft
    kind: Tenant
    listKind: TenantList
    plural: tenants
    shortNames:
    - tnt
    singular: tenant
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.namespaceCount
      name: Namespaces
      type: integer
    - jsonPath: .spec.namespaces.max
      name: Max
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          Tenant is one team's slice of the cluster: the namespaces labelled
          croft.dev/tenant with its name, and who may do what in them.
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
            default: {}
            description: TenantSpec is what the platform grants a team.
            properties:
              deletionPolicy:
                default: Keep
                description: |-
                  DeletionPolicy Delete removes the tenant's namespaces with the Tenant.
                  Keep leaves them, and removes only the access.
                enum:
                - Keep
                - Delete
                type: string
              members:
                description: Members get access to each namespace, without ownership.
                items:
                  description: Member is a subject with access to a tenant's namespaces.
                  properties:
                    kind:
                      description: Kind of the subject.
                      enum:
                      - User
                      - Group
                      - ServiceAccount
                      type: string
                    name:
                      description: |-
                        Name of the subject. A ServiceAccount may be given by its full user name,
                        system:serviceaccount:NAMESPACE:NAME.
                      maxLength: 340
                      minLength: 1
                      type: string
                    namespace:
                      description: Namespace of a ServiceAccount.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    roles:
                      default:
                      - view
                      description: Roles are the ClusterRoles that the member gets
                        in each namespace.
                      items:
                        description: RoleName is the name of a ClusterRole.
                        maxLength: 160
                        pattern: ^[^/%\s]+$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .name
                    messageExpression: '''no user or group has this name; for one
                      account write {kind: ServiceAccount, name: system:serviceaccount:%s},
                      without the s, and for all of a namespace {kind: Group, name:
                      system:serviceaccounts:%s}''.format([self.name.substring(23),
                      self.name.split('':'', 4)[2]])'
                    rule: '!self.name.matches(''^system:serviceaccounts:[^:]*:'')'
                  - fieldPath: .kind
                    messageExpression: '''this is one account, not a group; write
                      {kind: ServiceAccount, namespace: %s, name: %s}''.format([self.name.split('':'',
                      4)[2], self.name.split('':'', 4)[3]])'
                    rule: self.kind != 'Group' || !self.name.matches('^system:serviceaccount:[^:]+:[^:]+$')
                  - fieldPath: .kind
                    messageExpression: '''this is a group of accounts; write {kind:
                      Group, name: %s}''.format([self.name])'
                    rule: self.kind == 'Group' || !self.name.matches('^system:serviceaccounts(:[^:]*)?$')
                  - fieldPath: .name
                    messageExpression: '''an account is system:serviceaccount:NAMESPACE:NAME;
                      for all of a namespace write {kind: Group, name: system:serviceaccounts:%s}''.format([self.name.split('':'',
                      4)[2]])'
                    rule: '!self.name.startsWith(''system:serviceaccount:'') || self.name.matches(''^system:serviceaccount:[^:]+:[^:]+$'')'
                  - message: 'write a ServiceAccount as {namespace: NAMESPACE, name:
                      NAME}, or as {name: system:serviceaccount:NAMESPACE:NAME}'
                    rule: self.kind != 'ServiceAccount' || self.name.startsWith('system:serviceaccount')
                      || (has(self.__namespace__) && self.name.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                  - message: only a ServiceAccount given by its short name takes a
                      namespace
                    rule: '!has(self.__namespace__) || (self.kind == ''ServiceAccount''
                      && !self.name.contains('':''))'
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              namespaces:
                default: {}
                description: Namespaces says which namespaces the tenant has, and
                  may create.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are kept on each namespace. Owners cannot
                      change them.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: croft.dev/ annotations are Croft's own
                      rule: self.all(k, !k.startsWith('croft.dev/'))
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels are kept on each namespace. Owners cannot
                      change them.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: croft.dev/ labels are Croft's own; only croft.dev/instance
                        may be set here
                      rule: self.all(k, k == 'croft.dev/instance' || !k.startsWith('croft.dev/'))
                  max:
                    description: Max is the number of namespaces, names included,
                      at which owners can create no more.
                    format: int32
                    minimum: 0
                    type: integer
                  names:
                    description: |-
                      Names are created if missing, and reserved for this tenant. One that
                      already exists joins only when it is given the tenant's label.
                    items:
                      description: DNSLabel is a lower-case RFC 1123 label, such as
                        a namespace's name.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: kube-* and openshift-* namespaces cannot join a tenant
                        rule: '!self.startsWith(''kube-'') && !self.startsWith(''openshift-'')
                          && self != ''openshift'''
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: set
                  requirePrefix:
                    default: true
                    description: RequirePrefix limits the namespaces that owners create
                      to TENANT and TENANT-*.
                    type: boolean
                type: object
              owners:
                description: Owners may create and delete the tenant's namespaces.
                items:
                  description: Owner is a subject that owns a tenant.
                  properties:
                    applyNamespaces:
                      description: |-
                        ApplyNamespaces lets the owner create namespaces by server-side apply, as
                        Flux and Argo CD do. It can then read any namespace object by name.
                        The default is true for ServiceAccounts and their groups.
                      type: boolean
                    kind:
                      description: Kind of the subject.
                      enum:
                      - User
                      - Group
                      - ServiceAccount
                      type: string
                    name:
                      description: |-
                        Name of the subject. A ServiceAccount may be given by its full user name,
                        system:serviceaccount:NAMESPACE:NAME.
                      maxLength: 340
                      minLength: 1
                      type: string
                    namespace:
                      description: Namespace of a ServiceAccount.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    roles:
                      description: |-
                        Roles replace the tenant's roles for this owner. An owner that lacks one
                        of the tenant's roles may not write Syncs that run as the tenant.
                      items:
                        description: RoleName is the name of a ClusterRole.
                        maxLength: 160
                        pattern: ^[^/%\s]+$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .name
                    messageExpression: '''no user or group has this name; for one
                      account write {kind: ServiceAccount, name: system:serviceaccount:%s},
                      without the s, and for all of a namespace {kind: Group, name:
                      system:serviceaccounts:%s}''.format([self.name.substring(23),
                      self.name.split('':'', 4)[2]])'
                    rule: '!self.name.matches(''^system:serviceaccounts:[^:]*:'')'
                  - fieldPath: .kind
                    messageExpression: '''this is one account, not a group; write
                      {kind: ServiceAccount, namespace: %s, name: %s}''.format([self.name.split('':'',
                      4)[2], self.name.split('':'', 4)[3]])'
                    rule: self.kind != 'Group' || !self.name.matches('^system:serviceaccount:[^:]+:[^:]+$')
                  - fieldPath: .kind
                    messageExpression: '''this is a group of accounts; write {kind:
                      Group, name: %s}''.format([self.name])'
                    rule: self.kind == 'Group' || !self.name.matches('^system:serviceaccounts(:[^:]*)?$')
                  - fieldPath: .name
                    messageExpression: '''an account is system:serviceaccount:NAMESPACE:NAME;
                      for all of a namespace write {kind: Group, name: system:serviceaccounts:%s}''.format([self.name.split('':'',
                      4)[2]])'
                    rule: '!self.name.startsWith(''system:serviceaccount:'') || self.name.matches(''^system:serviceaccount:[^:]+:[^:]+$'')'
                  - message: 'write a ServiceAccount as {namespace: NAMESPACE, name:
                      NAME}, or as {name: system:serviceaccount:NAMESPACE:NAME}'
                    rule: self.kind != 'ServiceAccount' || self.name.startsWith('system:serviceaccount')
                      || (has(self.__namespace__) && self.name.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                  - message: only a ServiceAccount given by its short name takes a
                      namespace
                    rule: '!has(self.__namespace__) || (self.kind == ''ServiceAccount''
                      && !self.name.contains('':''))'
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              roles:
                default:
                - admin
                description: |-
                  Roles are the ClusterRoles that owners, and the tenant's Syncs, get in
                  each of its namespaces.
                items:
                  description: RoleName is the name of a ClusterRole.
                  maxLength: 160
                  pattern: ^[^/%\s]+$
                  type: string
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            default:
              observedGeneration: 0
            description: TenantStatus is what Croft has made of a Tenant.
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
              namespaceCount:
                description: NamespaceCount is the length of namespaces.
                format: int32
                type: integer
              namespaces:
                description: Namespaces are the tenant's members, by name.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              reservations:
                description: |-
                  Reservations are namespaces that were admitted and are not yet seen. They
                  count towards spec.namespaces.max.
                items:
                  description: Reservation holds a place for a namespace that is being
                    created.
                  properties:
                    expires:
                      description: Expires is when the place is given up if the namespace
                        has not appeared.
                      format: date-time
                      type: string
                    name:
                      description: Name of the namespace.
                      type: string
                  required:
                  - expires
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'a Tenant''s name is a DNS label: at most 63 lower-case letters,
            digits and dashes'
          rule: self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
