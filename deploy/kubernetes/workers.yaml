# A pool of workers for one line, whose own computer keeps the cameras and the PLC. See docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flawline-workers
spec:
  replicas: 4
  # Workers compile their kernels before they judge, so an old one stays until its successor has had time for that.
  minReadySeconds: 60
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: flawline-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: flawline-worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: flawline-worker }
      containers:
        - name: worker
          # Built from deploy/Dockerfile, at the version that the line runs.
          image: registry.example.com/flawline:0.1.0
          command: [flawline, worker, $(LINE_ADDRESS), --keys, /keys]
          env:
            - name: LINE_ADDRESS
              valueFrom:
                configMapKeyRef: { name: flawline-line, key: address }
          # A worker has one thread. It has no CPU limit, since throttling would delay its verdicts.
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: keys, mountPath: /keys, readOnly: true }
            - { name: home, mountPath: /home/flawline }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: keys
          secret: { secretName: flawline-keys, defaultMode: 288 }  # r--r-----
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: flawline-workers
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: flawline-worker }
---
# Workers connect to the line, and listen to nobody.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: flawline-workers
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: flawline-worker }
  policyTypes: [Ingress]
