"""The check that the `local` extra is whole, which comes before anything imports transformers."""

from importlib import import_module

from debate import UsageError, needs_extra


def check_installation() -> None:
    """Raise `UsageError` if torchvision is missing, or was built for another torch."""
    try:
        with needs_extra("local"):
            import_module("torchvision")
    except (RuntimeError, AttributeError) as error:
        raise UsageError(
            f"torchvision doesn't fit the installed torch ({error}). Uninstall both, and install "
            "them in one command from one index, as https://pytorch.org/get-started shows."
        ) from error
