apiVersion: v2
name: mayfly
description: Runs untrusted code in clean KVM virtual machines
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
