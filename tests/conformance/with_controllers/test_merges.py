import os
import re

import pytest

from tests.conformance.merges import records
from tests.conformance.merges.compare import prediction_errors, rendering_errors
from tests.conformance.merges.play import deployed
from tests.conformance.repositories import REPOSITORIES
from tests.conformance.with_controllers import CONTROLLERS, PROGRAMS
from tests.lab.gitops import rendered


@pytest.mark.parametrize("repository", REPOSITORIES, ids=str)
def test_merges(repository, tmp_path, renderers, kdoctor_for):
    newest = {each.name: each for each in CONTROLLERS}
    tools = [newest[each] for each in repository.controllers]
    wanted = os.environ.get("MERGES", "")
    with deployed(repository, tools, tmp_path, PROGRAMS) as world:
        checkout, kubeconfig = world.checkout, world.cluster.kubeconfig
        kdoctor, applied = kdoctor_for(world.cluster), world.install().applied
        records.save(repository, applied, checkout)
        wrong = list(rendering_errors(rendered(checkout.path, kubeconfig=kubeconfig), applied))
        print(
            f"{len(applied)} installations, {sum(map(len, applied.values()))} objects",
            *wrong,
            sep="\n  ",
        )
        for merge in (each for each in repository.merges if re.search(wanted, each.name)):
            undo = checkout.commit(merge.name, merge.files)
            said = kdoctor("preflight", "-o", "json", "gitops", checkout.path, "--base=origin/main")
            assert said.code != 2, said.err
            if merge.awaits:
                assert world.merge().applied == applied and "Flux waits" in said.out
                checkout.commit("What it awaits", merge.awaits)
            ours = rendered(checkout.path, kubeconfig=kubeconfig)
            outcome = world.merge()
            found = list(prediction_errors(said, applied, outcome, merge.on_request))
            if merge.meant not in (None, outcome.harm):
                found.append(f"the merge is meant to end in {merge.meant}: {outcome.refused}")
            (tmp_path / f"{merge.name}.json").write_text(said.out)  # for whoever looks into it
            if outcome.refused:
                checkout.commit("Revert", undo)
                assert not world.merge().refused
            else:
                applied = outcome.applied
                found += rendering_errors(ours, applied)
            wrong += [f"{merge.name}: {each}" for each in found]
            print(f"{merge.name}: {outcome.harm}", *found, sep="\n  ")
    assert not wrong, "\n".join(wrong)
