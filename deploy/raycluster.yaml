# A Ray cluster for KubeRay. It needs the two secrets in docs/operations/deploy.md, and your own image in place of
# mnemolog:latest.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: mnemolog
spec:
  rayVersion: "2.61.0"
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # no tasks on the head
    template:
      metadata: &pod
        labels:
          app.kubernetes.io/part-of: mnemolog
      spec:
        securityContext: &unprivileged
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        containers:
          - <<: &node
              name: ray
              image: mnemolog:latest
              imagePullPolicy: IfNotPresent
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
              env:
                - name: RAY_AUTH_MODE
                  value: token
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef:
                      name: mnemolog-ray-token
                      key: auth_token
                - name: MNEMOLOG_RUNTIME
                  value: ray
                - name: MNEMOLOG_RAY_ADDRESS
                  value: auto
              envFrom:
                - secretRef:
                    name: mnemolog-bucket
            resources:
              requests: { cpu: "2", memory: 8Gi }
              limits: { cpu: "2", memory: 8Gi }
  workerGroupSpecs:
    - groupName: cpu
      replicas: 2
      minReplicas: 1
      maxReplicas: 16
      rayStartParams: {}
      template:
        metadata: *pod
        spec:
          securityContext: *unprivileged
          containers:
            - <<: *node
              resources:
                requests: { cpu: "4", memory: 16Gi }
                limits: { cpu: "4", memory: 16Gi }
    # Optional. Raise replicas, and open the store with worker_gpus.
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {}
      template:
        metadata: *pod
        spec:
          securityContext: *unprivileged
          tolerations:
            - key: nvidia.com/gpu
              operator: Exists
              effect: NoSchedule
          containers:
            - <<: *node
              resources:
                requests: { cpu: "4", memory: 24Gi, nvidia.com/gpu: "1" }
                limits: { cpu: "4", memory: 24Gi, nvidia.com/gpu: "1" }
---
# The token is sent in clear, so only pods with this label may connect. Give it to your drivers, and add
# rules for Prometheus and, if you use RayJob, the KubeRay operator.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mnemolog
spec:
  podSelector: &members
    matchLabels:
      app.kubernetes.io/part-of: mnemolog
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *members
