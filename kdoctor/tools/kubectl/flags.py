"""What kdoctor does with each flag of kubectl. A test holds this against its help."""

from kdoctor.model.preflight import Access
from kdoctor.tools.command_lines import CommandLine, Grammar, flags

_GLOBAL = [
    *flags(
        "honoured",
        """-n/--namespace= --kubeconfig= --context= --cluster= --user= --as= --as-group= --as-uid=
        -s/--server= --certificate-authority= --tls-server-name= --insecure-skip-tls-verify
        --token= --client-certificate= --client-key= --username= --password= --kuberc=""",
    ),
    *flags(
        "passed over",
        """--cache-dir= --disable-compression --match-server-version --request-timeout= --profile=
        --profile-output= --warnings-as-errors -v/--v= --vmodule= --log-flush-frequency=""",
    ),
    *flags(  # up to 1.25
        "passed over",
        """--add-dir-header --alsologtostderr --log-backtrace-at= --log-dir= --log-file=
        --log-file-max-size= --logtostderr --one-output --skip-headers --skip-log-headers
        --stderrthreshold=""",
    ),
    *flags("refused", "-h/--help", "with it, kubectl only prints its help"),
]
# A command with --dry-run is judged as the real one would be.
_ANY_ACTION = [
    *_GLOBAL,
    *flags("honoured", "-f/--filename= -k/--kustomize= -R/--recursive -l/--selector= --all"),
    *flags("honoured", "--cascade"),
    *flags("passed over", "--dry-run -o/--output= --timeout= --wait --grace-period="),
]

GRAMMAR = Grammar(
    "kubectl",
    {
        "apply": [
            *_ANY_ACTION,
            *flags(
                "honoured",
                """--server-side --field-manager= --force-conflicts --force --validate --overwrite
                --prune --prune-allowlist= --prune-whitelist= --applyset=""",
            ),
            *flags(
                "passed over",
                """--allow-missing-template-keys --show-managed-fields --template= --openapi-patch
                --record""",
            ),
            *flags("refused", "--subresource=", "kdoctor judges whole objects"),
        ],
        "delete": [
            *_ANY_ACTION,
            *flags("honoured", "-A/--all-namespaces --field-selector= --ignore-not-found"),
            # Neither gets past a finalizer.
            *flags("passed over", "--force --now -i/--interactive"),
            *flags("refused", "--raw=", "name the object as TYPE/NAME instead"),
        ],
        "drain": [
            *_GLOBAL,
            *flags(
                "honoured",
                """-l/--selector= --pod-selector= --force --ignore-daemonsets --disable-eviction
                --delete-emptydir-data --delete-local-data --grace-period= --timeout=
                --skip-wait-for-delete-timeout=""",
            ),
            *flags("passed over", "--dry-run --chunk-size="),
        ],
    },
    aliases={},
)


def access_of(line: CommandLine) -> Access:
    return Access(
        kubeconfig=line.value("--kubeconfig"),
        context=line.value("--context"),
        namespace=line.value("--namespace"),
        as_user=line.value("--as"),
        as_groups=tuple(line.values("--as-group")),
        as_uid=line.value("--as-uid"),
        cluster=line.value("--cluster"),
        user=line.value("--user"),
        server=line.value("--server"),
        certificate_authority=line.value("--certificate-authority"),
        tls_server_name=line.value("--tls-server-name"),
        insecure=line.is_on("--insecure-skip-tls-verify"),
        token=line.value("--token"),
        client_certificate=line.value("--client-certificate"),
        client_key=line.value("--client-key"),
        username=line.value("--username"),
        password=line.value("--password"),
    )


def flags_for(access: Access) -> list[str]:
    """Gives kubectl the same cluster and identity."""
    fields = """kubeconfig context as_uid cluster user server certificate_authority tls_server_name
    token client_certificate client_key username password"""
    given = [(each.replace("_", "-"), getattr(access, each)) for each in fields.split()]
    given += [("as", access.as_user), *(("as-group", each) for each in access.as_groups)]
    given.append(("insecure-skip-tls-verify", access.insecure))
    return [f"--{name}={value}" for name, value in given if value]
