"""Time `fix` on stuck objects, beside a loop of `kubectl patch`."""

from tests.bench.measuring import KDOCTOR, await_calm, in_parallel, measure, say
from tests.bench.tables import at_least, print_costs, print_ratios
from tests.lab import objects, scenes

FINALIZER = "gone.example.org/cleanup"
FIX = f"fix finalizers --yes --harmless {FINALIZER} --stuck-after 0s"
PATCH_LOOP = """for name; do
  kubectl patch relics.gone.example.org "$name" -n default --type=merge \
    -p '{"metadata":{"finalizers":null}}' || exit
done"""


def run(cluster, options):
    stuck, sample = options.stuck, options.sample
    say(f"Freeing {stuck:,} stuck objects...")
    names = [f"sample-{number}" for number in range(sample)]
    make_stuck(cluster.api, names)
    await_calm(cluster)
    loop = measure(cluster, "sh", "-c", PATCH_LOOP, "sh", *names)
    scale = stuck / sample
    loop = loop._replace(seconds=loop.seconds * scale, cpu_seconds=loop.cpu_seconds * scale)
    relics = make_stuck(cluster.api, [f"relic-{number}" for number in range(stuck)])
    await_calm(cluster)
    fix = measure(cluster, KDOCTOR, *FIX.split())
    assert not cluster.api.find(f"{relics}?limit=1")["items"]
    assert len(list(cluster.folder.glob("state/runs/*/*_Relic_*.json"))) == stuck
    rows = [
        (f"`kdoctor {FIX}`", stuck, fix),
        (f"`kubectl patch` loop, timed on {sample} objects and scaled", stuck, loop),
    ]
    print_costs("measurement", "stuck objects", rows)
    print_ratios([at_least("time of the loop ÷ `fix`", 20, loop.seconds / fix.seconds)])


def make_stuck(api, names):
    """Deleted objects whose finalizer has no controller."""
    if not api.get(objects.crd("Relic", "gone.example.org")):
        scenes.install_crd(api, "Relic", "gone.example.org")
    held = {"finalizers": [FINALIZER]}
    relics = [objects.widget(f"default/{n}", "Relic", "gone.example.org/v1", **held) for n in names]
    in_parallel(lambda relic: api.delete(api.create(relic)), relics)
    return api.collection(relics[0])
