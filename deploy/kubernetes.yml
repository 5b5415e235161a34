# Three replicas on a Redis of yours. Put your image's name below, and then:
#
#   kubectl create secret generic regretless --from-literal=REGRETLESS_STORE=redis://redis:6379/0 \
#       --from-literal=REGRETLESS_DECIDE_KEYS=... --from-literal=REGRETLESS_ADMIN_KEYS=...
#   kubectl apply -f deploy/kubernetes.yml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: regretless
spec:
  replicas: 3
  selector:
    matchLabels: {app: regretless}
  template:
    metadata:
      labels: {app: regretless}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: regretless
          image: regretless:0.2.0
          envFrom:
            - secretRef: {name: regretless}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            preStop: # so that the Service stops sending calls before the server stops taking them
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata:
  name: regretless
spec:
  selector: {app: regretless}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: regretless
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: regretless}
