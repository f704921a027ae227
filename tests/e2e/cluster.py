"""kubectl and Helm on the caller's cluster. Whatever a test creates here is deleted after it."""

import json
import secrets
import subprocess

from tests.e2e import target
from tests.lab import objects
from tests.lab.waiting import until

PATIENCE = 300
RESTRICTED = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}


class Cluster:
    def __init__(self, cleanup):
        self.cleanup = cleanup
        self.name = f"e2e-{secrets.token_hex(3)}"  # of the namespace, and of the release in it

    def run(self, program, *words, stdin=None, check=True):
        """Both streams are in `stdout`, unless the command must succeed."""
        command = [program, "--kubeconfig", target.KUBECONFIG, "-n", self.name, *words]
        done = subprocess.run(
            command,
            input=stdin,
            env=target.environment(),
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if check else subprocess.STDOUT,
            timeout=2 * PATIENCE,
        )
        assert not (check and done.returncode), f"{program} {words}: {done.stderr}"
        return done

    def kubectl(self, *words, **more):
        return self.run("kubectl", *words, **more).stdout

    def get(self, *words):
        """None if there is no such object."""
        return json.loads(self.kubectl("get", *words, "--ignore-not-found", "-o=json") or "null")

    def items(self, *words):
        return (self.get(*words) or {"items": []})["items"]

    def create(self, manifest):
        """Fails if the name is taken, so nothing is deleted that was there before."""
        made = json.loads(self.kubectl("create", "-f-", "-o=json", stdin=json.dumps(manifest)))
        if "namespace" not in made["metadata"]:
            self.delete_later(made["kind"], made["metadata"]["name"])
        return made

    def delete_later(self, *words):
        delete = ("delete", *words, "--ignore-not-found", f"--timeout={PATIENCE}s")
        self.cleanup.callback(self.kubectl, *delete)

    def create_namespace(self):
        self.create(objects.namespace(self.name, metadata=RESTRICTED))
        until(lambda: self.get("serviceaccount/default"), "the namespace's service account")

    def install_crd(self):
        crd = self.create(objects.crd())
        self.cleanup.callback(self.free_widgets)
        until(lambda: not self.run("kubectl", "get", "widgets.acme.io", check=False).returncode)
        return crd

    def free_widgets(self):
        names = self.run("kubectl", "get", "widgets.acme.io", "-o=name", check=False)
        free = ("--type=merge", '--patch={"metadata": {"finalizers": null}}')
        for name in () if names.returncode else names.stdout.split():
            self.run("kubectl", "patch", name, *free, check=False)

    def widget(self, name, **more):
        return self.create(objects.widget(f"{self.name}/{name}", spec={"size": 1}, **more))

    def finalizers(self, widget):
        """None once the Widget has gone."""
        found = self.get(f"widgets.acme.io/{widget}")
        return found and found["metadata"].get("finalizers", [])

    def ending_of(self, job):
        """The exit code and termination message of the Job's one pod, once it has ended."""

        def ending():
            pods = self.items("pods", f"--selector=job-name={job}")
            states = (each for pod in pods for each in pod["status"].get("containerStatuses", ()))
            return next((each["state"].get("terminated") for each in states), None)

        ended = until(ending, f"the pod of {job} to end", PATIENCE)
        return ended["exitCode"], ended.get("message", "")
