{{- $scheme := include "mayfly.scheme" . }}
{{- /* For the Service to stop sending calls, before the server stops listening. */}}
{{- $leaveSeconds := 5 }}
{{- $saveSeconds := div (add .Values.memoryMiB .Values.shutdown.filesMiB) .Values.shutdown.volumeMiBPerSecond }}
{{- $spareSeconds := 15 }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "mayfly.name" . }}
  labels: {{- include "mayfly.labels" . | nindent 4 }}
spec:
  replicas: {{ int64 .Values.replicas }}
  serviceName: {{ include "mayfly.peers" . }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "mayfly.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "mayfly.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ add $leaveSeconds .Values.shutdown.drainSeconds $saveSeconds $spareSeconds }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7410
        runAsGroup: 7410
        supplementalGroups: [{{ int64 .Values.kvm.group }}]
        fsGroup: 7410
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{- merge (dict "kubernetes.io/arch" "amd64") (.Values.nodeSelector | default dict) | toYaml | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "mayfly.selector" . | nindent 14 }}
      {{- with .Values.images }}
      initContainers:
        - name: images
          {{- include "mayfly.container" $ | nindent 10 }}
          command:
            - sh
            - -ec
            - for name; do [ -e "$MAYFLY_HOME/images/$name.image" ] || mayfly image install "$name"; done
            - sh
          args: {{ toJson . }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/mayfly}
            - {name: scratch, mountPath: /tmp}
      {{- end }}
      containers:
        - name: mayfly
          {{- include "mayfly.container" . | nindent 10 }}
          args:
            - serve
            - --listen={{ .Values.listenAddress }}:7410
            - --node=$(POD_NAME)
            - --peers={{ $scheme }}://{{ include "mayfly.peersHost" . }}:7410
            - --founder={{ include "mayfly.name" . }}-0
            {{- if gt (int64 .Values.replicas) 1 }}
            - --founder={{ include "mayfly.name" . }}-1
            {{- end }}
            - --keys=/run/mayfly/keys/keys.jsonl
            - --drain-timeout={{ int64 .Values.shutdown.drainSeconds }}
            {{- if .Values.tls.secret }}
            - --tls-cert=/run/mayfly/tls/tls.crt
            - --tls-key=/run/mayfly/tls/tls.key
            {{- if .Values.tls.privateAuthority }}
            - --tls-ca=/run/mayfly/tls/ca.crt
            {{- end }}
            {{- end }}
            {{- with .Values.domain }}
            - {{ printf "--domain=%s" . | quote }}
            {{- end }}
            {{- range .Values.args }}
            - {{ if kindIs "string" . }}{{ quote . }}{{ else }}{{ toJson . | quote }}{{ end }}
            {{- end }}
          ports:
            - {name: api, containerPort: 7410}
          {{- $health := dict "path" "/health" "port" "api" "scheme" (upper $scheme) | toJson }}
          # The first start builds the default image's template, and each start catches up with the others.
          startupProbe: {httpGet: {{ $health }}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 300}
          readinessProbe: {httpGet: {{ $health }}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {{ $health }}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 12}
          lifecycle:
            preStop:
              exec: {command: [sleep, {{ quote $leaveSeconds }}]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: state, mountPath: /var/lib/mayfly}
            - {name: scratch, mountPath: /tmp}
            - {name: keys, mountPath: /run/mayfly/keys, readOnly: true}
            {{- if .Values.tls.secret }}
            - {name: tls, mountPath: /run/mayfly/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: keys
          secret: {secretName: {{ quote .Values.keys.secret }}, defaultMode: 288}  # 0440
        {{- with .Values.tls.secret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.volume.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote .Values.volume.size }}
