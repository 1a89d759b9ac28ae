apiVersion: croft.dev/v1
kind: Tenant
metadata: {name: stored}
spec:
  owners:
  - {kind: Group, name: devs, roles: [edit]}
  - {kind: ServiceAccount, namespace: tenants, name: bot, applyNamespaces: false}
  roles: [admin]
  members: [{kind: User, name: audit@example.com, roles: [view]}]
  namespaces: {names: [stored-prod], max: 5, requirePrefix: false, protected: ["*-system"], labels: {a: b}, annotations: {a: b}}
  quotas: [{name: main, hard: {pods: "5"}, perNamespace: {pods: "3"}, scopes: [NotTerminating]}]
  network: {isolation: Tenant, allowFrom: [{tenant: gas}, {cidr: 192.0.2.0/24}, {namespaces: {matchLabels: {a: b}}}]}
  rules:
    mode: Warn
    podSecurity: restricted
    images: {allow: [registry.example.com/*]}
    pullPolicies: {allow: [Always]}
    storageClasses: {allow: [fast], default: fast, selector: {matchLabels: {a: b}}}
    ingressClasses: {allow: []}
    gatewayClasses: {allow: []}
    priorityClasses: {allow: []}
    runtimeClasses: {allow: []}
    deviceClasses: {allow: []}
    hostnames: {allow: ["*.example.com"], allowWildcards: true, unique: true}
    services: {allow: [ClusterIP], externalIPs: {allow: [192.0.2.1]}, labels: {require: {a: "*"}}, annotations: {deny: ["regex:a.*"]}}
    namespaces: {labels: {deny: [tier]}}
    nodeSelector: {pool: a}
    tolerations: [{key: pool, operator: Equal, value: a, effect: NoSchedule}]
    volumes: {allow: [a]}
    sources: {allow: ["https://git.example.com/*"]}
    argoProjects: {allow: [a]}
  resources:
  - object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - {copy: {apiVersion: v1, kind: Secret, namespace: platform, name: a}, namespaceSelector: {matchLabels: {a: b}}}
  cordoned: true
  clusters: {matchLabels: {stage: prod}}
  deletionPolicy: Delete
---
apiVersion: croft.dev/v1
kind: Sync
metadata: {name: git, namespace: default}
spec:
  source:
    git: {url: "https://git.example.com/a", branch: main, submodules: true}
    path: deploy
    interval: 5m
    secretRef: {name: git, namespace: other}
    remotes: [{url: "https://charts.example.com", secretRef: {name: charts}}]
    verify: {secretRef: {name: signers}}
    webhook: {secretRef: {name: hook}}
  kustomize:
    namespace: a
    namePrefix: a-
    nameSuffix: -a
    labels: [{pairs: {a: b}, includeSelectors: true, includeTemplates: true}]
    commonAnnotations: {a: b}
    replicas: [{name: a, count: 1}]
    patches: [{patch: "[]", target: {kind: Deployment}}]
    images: [{name: a, newName: b, newTag: "1"}]
    components: [../tls]
  files: {topOnly: true, include: "*.yaml", exclude: "test*"}
  convert: true
  vars: {A: b}
  varsFrom: [{kind: ConfigMap, name: a, namespace: other, optional: true}]
  allowUnsetVars: true
  decryption: {secretRef: {name: keys}}
  targetNamespace: a
  cluster: eu-1
  serviceAccountName: deployer
  dependsOn: [{name: a}, {apiVersion: apps/v1, kind: Deployment, namespace: a, name: a}]
  health: {timeout: 5m, checks: [{apiVersion: a.example.com/v1, kind: A, progressing: "false", failed: "false", healthy: "true"}]}
  ignore: [{group: apps, kind: Deployment, namespace: a, name: a, paths: [/spec/replicas]}]
  force: true
  drift: Report
  approval: Manual
  windows: [{kind: Deny, schedule: "0 22 * * *", duration: 8h, timeZone: Europe/Berlin}]
  autoRollback: true
  notify: [{type: Webhook, url: "https://hooks.example.com", secretRef: {name: a}, failuresOnly: true}]
  prune: false
  deletionPolicy: Delete
  suspend: true
---
apiVersion: croft.dev/v1
kind: Sync
metadata: {name: chart, namespace: default}
spec:
  source: {chart: {repo: "oci://registry.example.com/charts", name: a, version: 1.x, insecure: true}}
  helm:
    releaseName: a
    values: {a: 1}
    valuesFiles: [prod.yaml]
    skipMissingValuesFiles: true
    valuesFrom: [{kind: Secret, name: a, valuesKey: a, targetPath: a.b}]
    skipCRDs: true
    skipSchemaValidation: true
---
apiVersion: croft.dev/v1
kind: SyncSet
metadata: {name: stored, namespace: default}
spec:
  source: {oci: {url: "oci://registry.example.com/a", semver: 1.x}}
  generators:
  - product: [{directories: {include: ["apps/*"], exclude: [apps/old]}}, {clusters: {}}]
  - list: [{a: b}]
  - files: {include: ["**/a.yaml"]}
  - tenants: {}
  template: {metadata: {name: "${dir.name}"}, spec: {source: {path: "${dir.path}", include: [base]}}}
  stages: [{matchLabels: {stage: canary}}]
  serviceAccountName: deployer
  prune: false
  deletionPolicy: Delete
  suspend: true
---
apiVersion: croft.dev/v1
kind: Cluster
metadata: {name: stored}
spec: {push: {secretRef: {name: kubeconfig}}, drain: true}
