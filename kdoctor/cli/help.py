"""A command's help: its everyday flags first, then the others by subject. `-h` fits one screen."""

from typing import Any

from typer.core import TyperCommand

from kdoctor.model.grouping import grouped

_EVERYDAY = {
    "check": "--namespace --output --verbose --target-version --context",
    "why": "--namespace --output --verbose --context",
    "fix": "--dry-run --yes --namespace --only --context",
    "preflight": "--output --verbose --offline --base",
    "undo": "--list --dry-run --yes --context",
    "snapshot": "--exclude --context",
    "explain": "--config",
    "rbac": "--namespace --fix --exclude",
}
_SUBJECTS = {
    "Choose the steps": "--finalizer --webhook --include-live",
    "Allow more steps": "--harmless --uninstalled --force",
    "Have a plan approved": "--save-plan --plan",
    "Judge a change": "--filename --replaces --rendered --applier --uninstall --offline "
    "--target-version --rehearse --require-crd --require-api --render-timeout",
    "Reports and exit code": "--output --report --fail-on --baseline --allow-incomplete",
    "What is checked, and when": "--skip --exclude --stuck-after --wait --config",
    "Which cluster": "--kubeconfig --context --contexts --snapshot --namespace --as --as-group "
    "--server --cluster --user --request-timeout",
}
_FIRST, _LAST = "Everyday flags", "Other flags"


class GroupedHelp(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["whole_help"] = "--help" in args
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = {_FIRST: _EVERYDAY[str(self.name)], **_SUBJECTS}
        title_of = {f: title for title, flags in reversed(sections.items()) for f in flags.split()}
        flags = [each for each in self.params if each.get_help_record(ctx)]
        by_title = grouped(flags, lambda each: title_of.get(each.opts[0], _LAST))
        titles = [title for title in (*sections, _LAST) if title in by_title]
        shown = titles if ctx.meta.get("whole_help") else [_FIRST]
        for title in shown:
            with formatter.section(title):
                formatter.write_dl([each.get_help_record(ctx) for each in by_title[title]])
        if shown != titles:
            formatter.write_paragraph()
            formatter.write_text(f"`{ctx.command_path} --help` shows all {len(flags)} flags.")
