"""Read one of the API server's metrics."""

import re

from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError, damaged
from kdoctor.model.queries import Answer, Metric


def read_metric(client: Client, query: Metric) -> Answer:
    try:
        text = client.get_text("/metrics")
        if "\napiserver_" not in text:
            raise damaged("it holds no metric of an API server")
    except ApiError as error:
        return Answer(reason=error.reason, message=error.message)
    series = re.findall(rf"(?m)^{re.escape(query.name)}{{(.*)}}", text)
    return Answer([dict(re.findall(r'(\w+)="([^"]*)"', labels)) for labels in series])
