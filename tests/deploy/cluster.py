"""Kubernetes's own control plane, with no machines. It uses fixed ports, so give it a network namespace."""

import contextlib
import json
import os
import secrets
import subprocess

from serve.authority import Authority
from serve.harness import eventually


class Cluster(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.authority = folder, Authority(folder / "authority")
        self.config = folder / "kubeconfig"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": str(self.config)}

    def start(self, program, *flags):
        with open(self.folder / f"{program}.log", "w") as log:
            process = subprocess.Popen([program, *flags], stdout=log, stderr=log, env=self.environment)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def start_control_plane(self, address="10.0.0.1"):
        token, (chain, key) = secrets.token_hex(), self.authority.issue("api", f"IP:127.0.0.1,IP:{address}")
        (self.folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        server = {"server": "https://127.0.0.1:6443", "certificate-authority": str(self.authority.root)}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.config.write_text(json.dumps(config))
        self.start("etcd", f"--data-dir={self.folder}/etcd")
        api = self.start(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--advertise-address={address}",
            "--service-cluster-ip-range=10.1.0.0/24",
            f"--tls-cert-file={chain}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={self.folder}/tokens",
            "--authorization-mode=RBAC",
            "--allow-privileged",  # so that only Pod Security refuses
            "--service-account-issuer=https://test.invalid",
            f"--service-account-key-file={chain}",
            f"--service-account-signing-key-file={key}",
        )
        eventually(lambda: api.poll() or self.attempt("kubectl", "get", "--raw=/readyz").returncode == 0, 180)
        assert api.poll() is None, (self.folder / "kube-apiserver.log").read_text()
        self.start(
            "kube-controller-manager",
            f"--kubeconfig={self.config}",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def attempt(self, *words, stdin=""):
        words = list(map(str, words))
        return subprocess.run(words, input=stdin, capture_output=True, text=True, env=self.environment)

    def run(self, *words, stdin=""):
        done = self.attempt(*words, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, *words):
        return json.loads(self.run("kubectl", "get", *words, "--output=json"))["items"]

    def add_restricted_namespace(self, name):
        self.run("kubectl", "create", "namespace", name)
        self.run("kubectl", "label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
        eventually(lambda: self.get("serviceaccounts", "-n", name))
