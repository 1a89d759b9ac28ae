package health_test

import "testing"

func TestBuiltInChecksOfCustomKinds(t *testing.T) { checkAll(t, checker(t), customKinds) }

var customKinds = examples{
	"argoproj.io/v1alpha1 Rollout": {
		{"", progressing, "no status yet"},
		{"status: {phase: Healthy, observedGeneration: '2'}", healthy, ""},
		{"status: {phase: Healthy, observedGeneration: '1'}", progressing, "not been seen"},
		{"status: {phase: Healthy, observedGeneration: 7b9cf5d8}", healthy, ""},
		{"status: {phase: Healthy, observedGeneration: '7594586'}", healthy, ""},
		{"status: {phase: Progressing, message: more replicas}", progressing, "more replicas"},
		{"status: {phase: Degraded, observedGeneration: '2', message: 'RolloutAborted: errors'}", failed, "RolloutAborted: errors"},
		{"status: {phase: Degraded, observedGeneration: '2', message: 'InvalidSpec: no Service'}", retrying, "no Service"},
		{"spec: {paused: true}, status: {phase: Progressing}", healthy, ""},
		{"spec: {paused: true}, status: {phase: Degraded, observedGeneration: '2'}", failed, ""},
		{"spec: {strategy: {canary: {steps: [{pause: {}}]}}}, status: {phase: Paused, currentStepIndex: 0, pauseConditions: [{reason: CanaryPauseStep}]}", healthy, ""},
		{"spec: {strategy: {canary: {steps: [{pause: {duration: 1m}}]}}}, status: {phase: Paused, currentStepIndex: 0, pauseConditions: [{reason: CanaryPauseStep}]}", progressing, ""},
		{"spec: {strategy: {blueGreen: {autoPromotionEnabled: false}}}, status: {phase: Paused, pauseConditions: [{reason: BlueGreenPause}]}", healthy, ""},
		{"spec: {strategy: {canary: {}}}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1, stableRS: a, currentPodHash: a}", healthy, ""},
		{"spec: {strategy: {canary: {}}}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1, stableRS: a, currentPodHash: b}", progressing, ""},
	},
	"argoproj.io/v1alpha1 AnalysisRun": {
		{"status: {phase: Successful}", healthy, ""},
		{"status: {phase: Running}", progressing, "Running"},
		{"status: {phase: Failed, metricResults: [{name: latency, phase: Failed}]}", failed, "metric latency is Failed"},
	},
	"argoproj.io/v1alpha1 Experiment": {
		{"status: {phase: Running}", healthy, ""},
		{"spec: {duration: 1h}, status: {phase: Running}", progressing, ""},
	},
	"gateway.networking.k8s.io/v1 GatewayClass": {
		{"status: {<Accepted=True>}", healthy, ""},
		{"status: {<Accepted=False/InvalidParameters>}", retrying, "says so"},
	},
	"gateway.networking.k8s.io/v1 Gateway": {
		{"status: {<Accepted=True Programmed=True>}", healthy, ""},
		{"status: {<Accepted=True Programmed=False/AddressNotAssigned>}", progressing, "AddressNotAssigned: says so"},
		{"status: {<Accepted=False/UnsupportedAddress>}", failed, "says so"},
		{"status: {listeners: [{name: tls, <ResolvedRefs=False/InvalidCertificateRef>}]}", blocked, "listener tls: InvalidCertificateRef"},
	},
	"gateway.networking.k8s.io/v1 HTTPRoute": {
		{"spec: {parentRefs: [{name: a}, {name: typo}]}, status: {parents: [{parentRef: {name: a}, <Accepted=True>}]}", progressing, "the parent typo"},
		{"spec: {}", healthy, ""},
		{"spec: {parentRefs: [{name: a}]}", progressing, ""},
		{"spec: {parentRefs: [{name: a}]}, status: {parents: [{parentRef: {name: a}, <Accepted=True>}, {parentRef: {name: old}, <Accepted=False@1>}]}", healthy, ""},
		{"spec: {parentRefs: [{name: a}, {name: b}]}, status: {parents: [{parentRef: {name: a}, <Accepted=True>}, {parentRef: {name: b}, <Accepted=True@1>}]}", progressing, "not been seen"},
	},
	"gateway.networking.k8s.io/v1alpha2 TCPRoute": {
		{"spec: {parentRefs: [{name: a}]}, status: {parents: [{parentRef: {name: a}, <Accepted=True ResolvedRefs=False/BackendNotFound>}]}", retrying, "parent a: BackendNotFound"},
	},
	"gateway.networking.k8s.io/v1 BackendTLSPolicy": {
		{"spec: {}", healthy, ""},
		{"status: {ancestors: [{<Accepted=False/Conflicted>}]}", failed, "says so"},
	},
	"gateway.networking.k8s.io/v1beta1 ReferenceGrant": {
		{"spec: {}", healthy, ""},
	},
	"bitnami.com/v1alpha1 SealedSecret": {
		{"status: {<Synced=True>}", healthy, ""},
		{"status: {conditions: [{type: Synced, status: 'False', message: no key could decrypt secret}]}", failed, "no key"},
	},
	"external-secrets.io/v1 ExternalSecret": {
		{"status: {<Ready=False/SecretSyncedError>}", retrying, "SecretSyncedError: says so"},
		{"status: {syncedResourceVersion: 2-abc, <Ready=True/SecretSynced>}", healthy, ""},
		{"status: {syncedResourceVersion: 1-abc, <Ready=True/SecretSynced>}", progressing, ""},
		{"spec: {refreshInterval: 0s}, status: {syncedResourceVersion: 1-abc, <Ready=True/SecretSynced>}", healthy, ""},
	},
	"external-secrets.io/v1 ClusterExternalSecret": {
		{"status: {<NotReady=True Ready=True>}", healthy, ""},
		{"status: {failedNamespaces: [{namespace: a, reason: taken}], <Ready=False>}", retrying, "namespace a: taken"},
	},
	"cert-manager.io/v1 Certificate": {
		{"status: {<Ready=True Issuing=True/Renewing>}", healthy, ""},
		{"status: {<Ready=True@1>}", progressing, "not been seen"},
		{"status: {<Ready=False/DoesNotExist>}", progressing, "says so"},
		{"status: {<Ready=False/DoesNotExist Issuing=False/Failed>}", failed, "Failed: says so"},
		{"status: {<Ready=False/DoesNotExist Issuing=False/Failed@1>}", progressing, ""},
	},
	"cert-manager.io/v1 ClusterIssuer": {
		{"status: {<Ready=False/ErrRegisterACMEAccount>}", retrying, "says so"},
	},
	"cert-manager.io/v1 CertificateRequest": {
		{"status: {<Denied=True>}", failed, "says so"},
	},
	"acme.cert-manager.io/v1 Order": {
		{"status: {state: invalid, reason: rate limit}", failed, "rate limit"},
	},
	"trust.cert-manager.io/v1alpha1 Bundle": {
		{"status: {<Synced=True>}", healthy, ""},
	},
	"flagger.app/v1beta1 Canary": {
		{"status: {phase: Initialized}", healthy, ""},
		{"status: {phase: Progressing}", progressing, ""},
		{"status: {phase: Failed, <Promoted=False/Failed>}", failed, "says so"},
		{"spec: {suspend: true}", healthy, ""},
	},
	"monitoring.coreos.com/v1 Alertmanager": {
		{"status: {<Available=True Reconciled=True>}", healthy, ""},
		{"status: {<Available=False/NoPodReady Reconciled=True>}", progressing, "NoPodReady"},
		{"status: {<Available=True Reconciled=False>}", retrying, "says so"},
		{"spec: {replicas: 0}, status: {<Available=False Reconciled=True>}", healthy, ""},
	},
	"monitoring.coreos.com/v1 ServiceMonitor": {
		{"spec: {}", healthy, ""},
		{"status: {bindings: [{<Accepted=False>}]}", retrying, "says so"},
	},
	"kafka.strimzi.io/v1 Kafka": {
		{"status: {<Ready=True>}", healthy, ""},
		{"status: {<NotReady=True/Creating>}", progressing, "Creating"},
		{"status: {<NotReady=True/InvalidResourceException>}", failed, "says so"},
		{"status: {<NotReady=True/TimeoutException>}", blocked, "says so"},
		{"metadata: {annotations: {strimzi.io/pause-reconciliation: 'true'}}", healthy, ""},
	},
	"kafka.strimzi.io/v1 KafkaConnector": {
		{"status: {connectorStatus: {tasks: [{state: FAILED, trace: no such table}]}, <Ready=True>}", failed, "no such table"},
	},
	"kafka.strimzi.io/v1 KafkaRebalance": {
		{"status: {<ProposalReady=True>}", healthy, ""},
	},
	"kafka.strimzi.io/v1 KafkaNodePool": {
		{"spec: {}", healthy, ""},
	},
	"core.strimzi.io/v1 StrimziPodSet": {
		{"status: {pods: 3, readyPods: 2, currentPods: 3}", progressing, ""},
	},
	"elasticsearch.k8s.elastic.co/v1 Elasticsearch": {
		{"spec: {nodeSets: [{count: 1}]}, status: {phase: Ready, health: yellow, availableNodes: 1}", healthy, ""},
		{"spec: {nodeSets: [{count: 1}, {count: 2}]}, status: {phase: Ready, health: green, availableNodes: 2}", progressing, ""},
		{"status: {phase: Invalid}", failed, "Invalid"},
	},
	"kibana.k8s.elastic.co/v1 Kibana": {
		{"status: {health: green}", healthy, ""},
		{"status: {health: yellow}", progressing, "yellow"},
		{"status: {health: red}", blocked, "red"},
		{"spec: {count: 0}, status: {health: red, observedGeneration: 2}", healthy, ""},
		{"status: {health: red, elasticsearchAssociationStatus: Failed}", blocked, "elasticsearchAssociationStatus is Failed"},
	},
	"stackconfigpolicy.k8s.elastic.co/v1alpha1 StackConfigPolicy": {
		{"status: {phase: Conflict}", failed, "Conflict"},
	},
	"postgresql.cnpg.io/v1 Cluster": {
		{"spec: {instances: 3}, status: {phase: Cluster in healthy state, readyInstances: 1}", progressing, ""},
		{"spec: {instances: 1, imageName: new}, status: {phase: Cluster in healthy state, readyInstances: 1, image: old}", progressing, ""},
		{"spec: {instances: 1, imageName: new}, status: {phase: Cluster in healthy state, readyInstances: 1, image: new}", healthy, ""},
		{"status: {phase: Cluster in healthy state}", healthy, ""},
		{"status: {phase: Setting up primary}", progressing, "Setting up primary"},
		{"status: {phase: Cluster is unrecoverable and needs manual intervention, phaseReason: no volumes}", failed, "no volumes"},
		{"metadata: {annotations: {cnpg.io/hibernation: 'on'}}, status: {<Ready=False>}", healthy, ""},
	},
	"postgresql.cnpg.io/v1 Backup": {
		{"status: {phase: failed, error: no bucket}", failed, "no bucket"},
	},
	"postgresql.cnpg.io/v1 Database": {
		{"status: {applied: false, message: no role}", blocked, "no role"},
	},
	"postgresql.cnpg.io/v1 Pooler": {
		{"status: {instances: 1}", healthy, ""},
	},
	"keda.sh/v1alpha1 ScaledObject": {
		{"status: {<Ready=True Active=False>}", healthy, ""},
		{"status: {<Ready=False/ScaledObjectCheckFailed>}", retrying, "says so"},
		{"metadata: {annotations: {autoscaling.keda.sh/paused-replicas: '0'}}", healthy, ""},
	},
	"keda.sh/v1alpha1 TriggerAuthentication": {
		{"spec: {}", healthy, ""},
	},
	"pkg.crossplane.io/v1 Provider": {
		{"status: {<Installed=True Healthy=True>}", healthy, ""},
		{"status: {<Installed=False/UnpackingPackage Healthy=True>}", progressing, ""},
		{"status: {<Installed=True Healthy=False>}", blocked, "says so"},
	},
	"apiextensions.crossplane.io/v1 CompositeResourceDefinition": {
		{"spec: {claimNames: {}}, status: {<Established=True>}", progressing, ""},
		{"status: {<Established=True>}", healthy, ""},
	},
	"apiextensions.crossplane.io/v1 Composition": {
		{"spec: {}", healthy, ""},
	},
	"ops.crossplane.io/v1alpha1 Operation": {
		{"status: {<Succeeded=False>}", failed, "says so"},
	},
	"aws.upbound.io/v1beta1 ProviderConfig": {
		{"status: {users: 2}", healthy, ""},
	},
	"dns.example.com/v1 Record": {
		{"spec: {forProvider: {}}", progressing, ""},
		{"spec: {forProvider: {}}, status: {<Ready=True Synced=True>}", healthy, ""},
		{"spec: {forProvider: {}}, status: {<Ready=True Synced=False/ReconcileError>}", blocked, "says so"},
		{"spec: {forProvider: {}}, metadata: {annotations: {crossplane.io/paused: 'true'}}", healthy, ""},
		{"spec: {compositionRef: {name: a}}, status: {<Synced=True>}", progressing, ""},
	},
	"sql.cnrm.cloud.google.com/v1beta1 SQLInstance": {
		{"status: {<Ready=True>}", healthy, ""},
		{"status: {<Ready=False/DependencyNotReady>}", progressing, "says so"},
		{"status: {<Ready=False/UpdateFailed>}", blocked, "says so"},
		{"status: {<Ready=False/ManagementConflict>}", failed, "says so"},
	},
	"core.cnrm.cloud.google.com/v1beta1 ConfigConnector": {
		{"status: {healthy: true}", healthy, ""},
	},
	"s3.services.k8s.aws/v1alpha1 Bucket": {
		{"status: {<ACK.ResourceSynced=True>}", healthy, ""},
		{"status: {<ACK.ResourceSynced=False>}", progressing, ""},
		{"status: {<ACK.Recoverable=True>}", blocked, "says so"},
		{"status: {<ACK.Terminal=True ACK.ResourceSynced=True>}", failed, "says so"},
	},
	"karpenter.sh/v1 NodePool": {
		{"status: {<Ready=True>}", healthy, ""},
		{"status: {<Ready=False ValidationSucceeded=False>}", failed, "says so"},
	},
	"karpenter.k8s.aws/v1 EC2NodeClass": {
		{"status: {<Ready=False SubnetsReady=False/SubnetsNotFound>}", blocked, "SubnetsNotFound"},
	},
	"cluster.x-k8s.io/v1beta2 Cluster": {
		{"status: {phase: Provisioned, <Available=True>}", healthy, ""},
		{"status: {phase: Provisioned, <Available=False>}", progressing, "says so"},
		{"spec: {paused: true}", healthy, ""},
	},
	"cluster.x-k8s.io/v1beta1 Machine": {
		{"status: {phase: Failed, failureMessage: no quota}", failed, "no quota"},
	},
	"cluster.x-k8s.io/v1beta1 MachineDeployment": {
		{"status: {phase: Running, replicas: 2, updatedReplicas: 1}", progressing, ""},
		{"spec: {strategy: {type: OnDelete}}, status: {phase: Running, replicas: 2, updatedReplicas: 1}", healthy, ""},
	},
	"controlplane.cluster.x-k8s.io/v1beta2 KubeadmControlPlane": {
		{"status: {<Available=True>}", healthy, ""},
		{"status: {<Available=True RollingOut=True>}", progressing, "says so"},
	},
	"infrastructure.cluster.x-k8s.io/v1beta2 AWSMachineTemplate": {
		{"status: {capacity: {cpu: 2}}", healthy, ""},
	},
	"serving.knative.dev/v1 Service": {
		{"status: {<Ready=Unknown>}", progressing, ""},
		{"status: {<Ready=False/RevisionFailed>}", failed, "says so"},
	},
	"eventing.knative.dev/v1 Trigger": {
		{"status: {<Ready=False/BrokerDoesNotExist>}", blocked, "says so"},
	},
	"operator.knative.dev/v1beta1 KnativeServing": {
		{"status: {<Ready=False/NotReady>}", progressing, ""},
		{"status: {<Ready=False/Error>}", retrying, "says so"},
	},
	"route.openshift.io/v1 Route": {
		{"status: {ingress: [{<Admitted=True>}, {<Admitted=False>}]}", healthy, ""},
		{"status: {ingress: [{<Admitted=False/ExtendedValidationFailed>}]}", failed, "says so"},
	},
	"operators.coreos.com/v1alpha1 Subscription": {
		{"status: {state: AtLatestKnown, <CatalogSourcesUnhealthy=True>}", healthy, ""},
		{"status: {installedCSV: a, <InstallPlanPending=True/RequiresApproval>}", healthy, ""},
		{"status: {<InstallPlanPending=True/RequiresApproval>}", progressing, "RequiresApproval"},
		{"status: {<InstallPlanFailed=True>}", failed, "says so"},
	},
	"operators.coreos.com/v1alpha1 ClusterServiceVersion": {
		{"status: {phase: Failed, message: no group}", retrying, "no group"},
	},
	"operators.coreos.com/v1alpha1 CatalogSource": {
		{"status: {connectionState: {lastObservedState: TRANSIENT_FAILURE}}", progressing, "TRANSIENT_FAILURE"},
	},
	"olm.operatorframework.io/v1 ClusterExtension": {
		{"status: {<Installed=True Progressing=False/Blocked>}", failed, "says so"},
	},
	"networking.gke.io/v1 ManagedCertificate": {
		{"status: {certificateStatus: Active}", healthy, ""},
		{"status: {certificateStatus: Provisioning, domainStatus: [{domain: a.io, status: FailedNotVisible}]}", blocked, "a.io is FailedNotVisible"},
		{"status: {certificateStatus: ProvisioningFailedPermanently}", failed, "Permanently"},
	},
	"kubevirt.io/v1 VirtualMachine": {
		{"spec: {runStrategy: Halted}, status: {<Ready=False>}", healthy, ""},
	},
	"cdi.kubevirt.io/v1beta1 DataVolume": {
		{"status: {phase: WaitForFirstConsumer, <Ready=False>}", healthy, ""},
	},
}
