"""Rows for the test that walks the console. Other plugins import this: PYTEST_DONT_REWRITE."""

#: model -> function(workspace, mark) that makes one row.
SAMPLES = {}
#: The name of a standalone page whose route takes an id -> the model of that id.
PAGE_MODELS = {}


def sample(model, page=()):
    """The function runs in the workspace's scope, once for each of two workspaces."""

    def register(make):
        SAMPLES[model] = make
        PAGE_MODELS.update(dict.fromkeys([page] if isinstance(page, str) else page, model))
        return make

    return register
