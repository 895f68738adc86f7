# For clients. Any pod will do for any call.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "mayfly.name" . }}
  labels: {{- include "mayfly.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "mayfly.selector" . | nindent 4 }}
  ports:
    - {name: api, port: {{ int64 .Values.service.port }}, targetPort: api, appProtocol: {{ include "mayfly.scheme" . }}}
---
# For --peers, and for Prometheus. It lists the pods that are not ready too.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "mayfly.peers" . }}
  labels:
    {{- include "mayfly.labels" . | nindent 4 }}
    app.kubernetes.io/component: peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "mayfly.selector" . | nindent 4 }}
  ports:
    - {name: api, port: 7410, targetPort: api}
