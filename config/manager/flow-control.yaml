# However many agents there are, they queue behind each other, and not in front of the cluster's own work.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: tenon-agents
  labels:
    app.kubernetes.io/name: tenon
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing:
        queues: 128
        handSize: 6
        queueLengthLimit: 50
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: tenon-agents
  labels:
    app.kubernetes.io/name: tenon
spec:
  # Just ahead of service-accounts, which would match them too.
  matchingPrecedence: 8900
  priorityLevelConfiguration:
    name: tenon-agents
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: Group
          group:
            name: system:serviceaccounts:tenon-agents
      resourceRules:
        - verbs: ["*"]
          apiGroups: ["*"]
          resources: ["*"]
          namespaces: ["*"]
          clusterScope: true
      nonResourceRules:
        - verbs: ["*"]
          nonResourceURLs: ["*"]
