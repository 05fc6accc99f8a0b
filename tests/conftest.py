import signal
from pathlib import Path

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

HERE = Path(__file__).parent
# These need torch, Ray, a build or providers' SDKs. `make quick` doesn't even import them.
SLOW = [
    "debate/engine/test_batches.py",
    "examples/test_docs.py",
    "examples/test_installed.py",
    "examples/test_recipes.py",
    "examples/test_site.py",
    "formats/test_checkpoints.py",
    "judges/trained",
    "plugins/langchain",
    "plugins/ray",
    "plugins/transformers",
    "services",
    "test_package.py",
    "test_real_models.py",
]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the slow tests.")


def pytest_ignore_collect(collection_path, config):
    slow = any(collection_path.is_relative_to(HERE / name) for name in SLOW)
    return (config.getoption("quick") and slow) or None


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        items[:] = [i for i in items if not any(map(i.get_closest_marker, ("slow", "model")))]
