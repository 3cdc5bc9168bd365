apiVersion: v1
kind: Pod
spec:
  nodeSelector:
    team: risk
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: eks.amazonaws.com/capacityType, operator: In, values: [SPOT]}
              - {key: kubernetes.io/arch, operator: In, values: [amd64]}
  containers:
    - name: spark-kubernetes-executor
