import pytest

from cfn_settle_tools.sandbox import containers


def fate(**container):
    return containers.definition({"ContainerDefinitions": [{"Name": "app", **container}]}).fate


@pytest.mark.parametrize(
    ("image", "expected"),
    [("app:missing", "bad-image"), ("missing-persons:1", "runs"), ("missing:5000/app", "runs")],
)
def test_only_its_tag_makes_an_image_missing(image, expected):
    assert fate(Image=image) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("exit 3", "exits"),
        ("echo no database && sleep 1; exit 1", "exits"),
        ("echo done; exit 0", "runs"),
        ("curl -f http://web || exit 1", "runs"),
        ("for i in 1 2; do curl http://web && exit 0; done; exit 1", "runs"),
    ],
)
def test_a_command_fails_only_if_it_is_sure_to(script, expected):
    assert fate(Image="app:1", Command=["/bin/sh", "-c", script]) == expected
