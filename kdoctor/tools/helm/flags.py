"""What kdoctor does with each flag of Helm 3 and 4. A test holds this against their help."""

import os

from kdoctor.model.preflight import Access
from kdoctor.tools.command_lines import CommandLine, Flag, Grammar, flags


def _names(those: list[Flag]) -> tuple[str, ...]:
    return tuple(each.name for each in those)


_ACCESS = flags(
    "honoured",
    """-n/--namespace= --kubeconfig= --kube-context= --kube-as-user= --kube-as-group= --kube-token=
    --kube-apiserver= --kube-ca-file= --kube-tls-server-name= --kube-insecure-skip-tls-verify""",
)
_SETTINGS = flags(
    "honoured",
    """--registry-config= --repository-cache= --repository-config= --content-cache= --burst-limit=
    --qps=""",
)
_FETCHING = flags(
    "honoured",
    """--version= --devel --repo= --username= --password= --pass-credentials --ca-file= --cert-file=
    --key-file= --insecure-skip-tls-verify --plain-http --verify --keyring=""",
)
_VALUES = flags(
    "honoured", "-f/--values= --set= --set-string= --set-file= --set-json= --set-literal="
)
_RENDERING = flags(
    "honoured",
    """--enable-dns --skip-schema-validation --disable-openapi-validation -l/--labels=""",
)
_POST_RENDERING = flags("honoured", "--post-renderer= --post-renderer-args=")

_GLOBAL = [
    *_ACCESS,
    *_SETTINGS,
    *flags("passed over", "--debug --color= --colour="),
    *flags("refused", "-h/--help", "with it, Helm only prints its help"),
]
# A command with --dry-run is judged as the real one would be.
_ANY_ACTION = [*_GLOBAL, *flags("passed over", "--dry-run --description= --timeout= --wait")]
_DEPLOYING = [
    *_ANY_ACTION,
    *_FETCHING,
    *_VALUES,
    *_RENDERING,
    *_POST_RENDERING,
    *flags(
        "honoured",
        """--create-namespace --skip-crds --no-hooks --take-ownership --force --force-replace
        --force-conflicts --atomic --rollback-on-failure --dependency-update""",
    ),
    *flags(
        "passed over",
        "-o/--output= --hide-notes --hide-secret --render-subchart-notes --wait-for-jobs",
    ),
]

GRAMMAR = Grammar(
    "helm",
    {
        "install": [
            *_DEPLOYING,
            *flags("honoured", "-g/--generate-name --name-template= --replace --server-side"),
        ],
        "upgrade": [
            *_DEPLOYING,
            *flags(
                "honoured",
                "-i/--install --reuse-values --reset-values --reset-then-reuse-values",
            ),
            *flags("honoured", "--server-side="),
            *flags("passed over", "--cleanup-on-fail --history-max="),
            *flags("refused", "--recreate-pods", "it deletes pods, and Helm has deprecated it"),
        ],
        "uninstall": [
            *_ANY_ACTION,
            *flags("honoured", "--cascade= --ignore-not-found --keep-history --no-hooks"),
        ],
    },
    aliases={"del": "uninstall", "delete": "uninstall", "un": "uninstall"},
)

# Only these are ever passed on to Helm.
SETTINGS, FETCHING, VALUES = _names(_SETTINGS), _names(_FETCHING), _names(_VALUES)
RENDERING, POST_RENDERING = _names(_RENDERING), _names(_POST_RENDERING)
NOT_IN_THE_HELP = ("--atomic", "--force")  # Helm 4 still takes them


def access_of(line: CommandLine) -> Access:
    """Helm's environment variables are the defaults of its flags."""

    def value(flag: str, variable: str) -> str:
        return line.value(flag, os.environ.get(variable, ""))

    groups = os.environ.get("HELM_KUBEASGROUPS", "").split(",")
    insecure = os.environ.get("HELM_KUBEINSECURE_SKIP_TLS_VERIFY", "").lower() in ("1", "t", "true")
    if line.has("--kube-insecure-skip-tls-verify"):
        insecure = line.is_on("--kube-insecure-skip-tls-verify")
    return Access(
        kubeconfig=line.value("--kubeconfig"),
        context=value("--kube-context", "HELM_KUBECONTEXT"),
        namespace=value("--namespace", "HELM_NAMESPACE"),
        as_user=value("--kube-as-user", "HELM_KUBEASUSER"),
        as_groups=tuple(line.values("--kube-as-group") or filter(None, groups)),
        token=value("--kube-token", "HELM_KUBETOKEN"),
        server=value("--kube-apiserver", "HELM_KUBEAPISERVER"),
        certificate_authority=value("--kube-ca-file", "HELM_KUBECAFILE"),
        tls_server_name=value("--kube-tls-server-name", "HELM_KUBETLS_SERVER_NAME"),
        insecure=insecure,
    )


def environment_for(access: Access, namespace: str) -> dict[str, str]:
    """Gives Helm the same cluster and identity, with no token on its command line."""
    return {
        **({"KUBECONFIG": access.kubeconfig} if access.kubeconfig else {}),
        "HELM_KUBECONTEXT": access.context,
        "HELM_NAMESPACE": namespace,
        "HELM_KUBEASUSER": access.as_user,
        "HELM_KUBEASGROUPS": "",  # they go as flags, since a group's name may have a comma
        "HELM_KUBETOKEN": access.token,
        "HELM_KUBEAPISERVER": access.server,
        "HELM_KUBECAFILE": access.certificate_authority,
        "HELM_KUBETLS_SERVER_NAME": access.tls_server_name,
        "HELM_KUBEINSECURE_SKIP_TLS_VERIFY": str(access.insecure).lower(),
        "HELM_DEBUG": "false",  # it would print the values
    }
