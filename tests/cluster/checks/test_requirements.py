from tests.lab import objects, scenes


def required(kdoctor, crds="", apis="", *more):
    flags = ("--require-crd", crds, "--require-api", apis)
    return kdoctor.json("check", "requirements", *flags, *more)


def test_requirements_that_are_met(api, kdoctor):
    scenes.install_crd(api)
    found = required(kdoctor, "widgets.acme.io", "acme.io/v1,acme.io/v1/Widget,v1/Pod,apps/v1")
    assert (found.code, found.report["findings"]) == (0, [])


def test_what_is_missing_is_named_with_what_there_is(api, kdoctor):
    scenes.install_crd(api)
    found = required(kdoctor, "widget.acme.io", "acme.io/v2/Widget,acme.io/v1/widgets,no.io/v1")

    assert (found.code, len(found.findings(severity="error"))) == (1, 4)
    assert "did you mean 'widgets.acme.io'" in found.finding(code="required-crd-missing")["message"]
    assert "has it only as v1" in found.finding(name="widgets.acme.io")["message"]
    assert "did you mean 'Widget'" in found.finding(name="v1.acme.io")["message"]


def test_a_version_that_is_no_longer_served(api, kdoctor):
    crd = objects.crd(versions=("v1beta1", "v1"))
    crd["spec"]["versions"][0]["served"] = False
    scenes.install_crd(api, versions=("v1beta1", "v1"))
    api.patch(crd, {"spec": crd["spec"]})

    found = required(kdoctor, "widgets.acme.io", "acme.io/v1beta1/Widget")
    assert found.finding(severity="error")["code"] == "required-api-not-served"


def test_a_terminating_crd_meets_no_requirement(api, kdoctor):
    widget = scenes.live_widget(api)
    api.delete(objects.crd())
    api.wait_terminating(widget)

    found = required(kdoctor, "widgets.acme.io", "acme.io/v1")
    dying = found.findings(code="required-crd-terminating", severity="error")
    assert [found.causes(each)[0]["code"] for each in dying] == ["crd-terminating"]


def test_an_api_whose_backend_is_gone(api, kdoctor):
    scenes.register_api(api, "stats.acme.io", objects.client_config("ops/gone"), "ServiceNotFound")

    found = required(kdoctor, "", "stats.acme.io/v1")
    causes = found.causes(found.finding(code="required-api-not-served"))
    assert [cause["check"] for cause in causes] == ["apiservices"]


def test_without_the_right_to_read_crds(api, kdoctor):
    scenes.install_crd(api)
    api.collection(objects.widget("a"))

    assert required(kdoctor, "gadgets.acme.io", "", "--as", "limited").code == 1
    assert required(kdoctor, "widgets.acme.io", "", "--as", "limited").code == 3


def test_a_malformed_requirement(kdoctor):
    refused = kdoctor("check", "--require-api", "acme.io")
    assert (refused.code, "GROUP/VERSION" in refused.text) == (2, True)
