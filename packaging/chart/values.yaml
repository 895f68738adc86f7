# docs/kubernetes.md explains these. Only image.repository and kvm.group have no default.

image:
  # Where you pushed the image that packaging/Containerfile builds.
  repository:
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# With 2, a crash of pod 0 stops the use of templates and secrets until it is back.
replicas: 3

kvm:
  # What your device plugin calls /dev/kvm.
  resource: devices.kubevirt.io/kvm
  # The number of the device's group on your machines, which `stat -c %g /dev/kvm` prints.
  group:

keys:
  # A Secret whose entry keys.jsonl is the file for --keys.
  secret: mayfly-keys

tls:
  # A Secret with tls.crt and tls.key. Without one, the pods speak plain HTTP, even when they send
  # each other keys and secrets.
  secret: ""
  # Whether the pods check each other against that Secret's ca.crt, and not against the public authorities.
  privateAuthority: true

# For --domain: sandboxes' ports are reached at PORT-ID.DOMAIN.
domain: ""
# Stock images that a pod installs on its volume before it first serves: data, dev or judge.
images: []
# More flags for `mayfly serve`, such as [--image, dev, --allow, pypi.org].
args: []
# More variables, in the form of a container's.
env: []

# Each pod's share. Memory is a limit too, which the server sees and keeps calls waiting for.
cpus: 2
memoryMiB: 8192

volume:
  size: 100Gi
  # By default, the cluster's.
  storageClass: ""

# A pod that stops is given the time to drain, and then to write memoryMiB + filesMiB at this speed.
shutdown:
  drainSeconds: 20
  # What the running sandboxes of one pod may hold on their disks.
  filesMiB: 8192
  volumeMiBPerSecond: 50

service:
  type: ClusterIP
  port: 7410
  annotations: {}

# Both need the Prometheus operator.
monitoring:
  # Scrapes each pod, with the entry metrics-key of keys.secret.
  serviceMonitor: false
  alerts: false
  # For both, if your Prometheus selects by label.
  labels: {}
  # The alerts' thresholds, each over ten minutes.
  timeoutShare: 0.2
  memoryKillShare: 0.05
  slowStartSeconds: 1
  deniedConnections: 10

# "[::]" in a cluster that has only IPv6.
listenAddress: 0.0.0.0
clusterDomain: cluster.local
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
