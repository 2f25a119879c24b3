import pytest

from tests.support.actions import analyse


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def call(project, user_home):
    def analysed(tool, remote=False, **args):
        return analyse(tool, args, project, user_home=user_home, remote=remote)

    return analysed


@pytest.fixture
def shell(call):
    """Only parses: no line given to this fixture is run."""
    return lambda line, **options: call("Bash", command=line, **options)
