from dataclasses import replace

import pytest

from kdoctor.kube.shared_lists import answer_together, by_list
from kdoctor.model.discovery import Discovery
from kdoctor.model.queries import Answer, Objects
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import KubeObject, Metadata
from kdoctor.resources.pod_health import pod_health
from kdoctor.resources.pod_start import PodStart
from kdoctor.resources.pods import PODS, Pod

METADATA, STARTS = Objects("pods", KubeObject), Objects("pods", PodStart)
GROUP = [METADATA, PODS, STARTS]


def test_only_queries_for_the_same_objects_at_the_same_time_share_a_list():
    discovery = Discovery((Resource("", "pods", "Pod", True, ("v1",)),))
    differences = [{"namespace": "a"}, {"name": "a"}, {"labels": "a=b"}, {"fields": "a=b"}]
    others = [replace(PODS, **each) for each in (*differences, {"fresh": True})]
    others.append(pod_health(None))  # its messages must lose the values of each pod's Secrets
    of_a_part, of_all = [[e] for e in others[:2]], [[e] for e in others[2:]]
    assert by_list(discovery, [*GROUP, *others, METADATA]) == [GROUP, *of_all, *of_a_part]


def test_each_query_gets_its_own_shape():
    meta = Metadata(name="a")
    answers = answer_together(GROUP, lambda query: Answer([[e(meta) for e in query.shape]]))
    assert [answers[e.key].value for e in GROUP] == [[e(meta)] for e in (KubeObject, Pod, PodStart)]


@pytest.mark.parametrize(("reason", "of_metadata"), [("damaged", None), ("timeout", "timeout")])
def test_metadata_is_still_read_if_the_whole_list_fails_but_does_not_hang(reason, of_metadata):
    answers = answer_together(
        GROUP, lambda e: Answer([]) if e == METADATA else Answer(None, reason)
    )
    assert [answers[each.key].reason for each in GROUP] == [of_metadata, reason, reason]
