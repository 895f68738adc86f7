# A pod's sandboxes cannot be reached while it moves, so one moves at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "mayfly.name" . }}
  labels: {{- include "mayfly.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "mayfly.selector" . | nindent 6 }}
