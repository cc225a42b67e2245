import pytest

from tests.iam import roles as iam
from tests.simulation import Cloud
from tests.subjects import SUBJECTS
from tests.support import App, seed_account

# These run through all of botocore. The rest validate each call and hand it to the model.
OVER_HTTP = {"test_answering", "test_delivery", "test_reasons", "test_telemetry", "test_properties"}


@pytest.fixture
def through_botocore(request):
    return request.path.stem in OVER_HTTP or request.path.parent.name in {
        "tests",
        "live",
        "release",
    }


@pytest.fixture
def cloud(through_botocore):
    """Every test that uses it also checks each answer's form and each call's permission."""
    with Cloud().running(through_botocore=through_botocore) as cloud:
        seed_account(cloud.aws)
        cloud.roles = iam.Roles(cloud.aws)
        yield cloud
        assert cloud.violations == []
        assert cloud.roles.narrowed or cloud.roles.denied == []


@pytest.fixture
def roles(cloud):
    return cloud.roles


@pytest.fixture
def aws(cloud):
    return cloud.aws


@pytest.fixture
def stack(cloud):
    return cloud.stack()


@pytest.fixture
def app(stack):
    return App(stack)


@pytest.fixture(params=SUBJECTS)
def subject(request, cloud):
    subject = SUBJECTS[request.param](cloud)
    foreign = subject.foreign()
    yield subject
    assert subject.foreign() == foreign


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    iam.USED.update(map(tuple, getattr(node, "workeroutput", {}).get("used", [])))


def pytest_sessionfinish(session):
    """A run of the whole suite fails on a grant that no test needed."""
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["used"] = [*iam.USED]
        return
    chosen = config.args_source is pytest.Config.ArgsSource.ARGS or config.option.keyword
    ran_all = not (chosen or config.option.collectonly or config.option.lf or session.exitstatus)
    if ran_all and (unused := iam.unused()):
        print(f"\nFAILED: template.yaml grants what no test needed: {unused}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
