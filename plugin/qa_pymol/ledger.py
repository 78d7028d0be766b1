"""What the plugin has made or changed, besides colours. It is plain data in the session, so it is saved with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def _page(name: str, cmd: Any) -> dict[str, Any]:
    return vars(cmd._pymol.session).setdefault("qacore", {}).setdefault(name, {})


def made(cmd: Any) -> dict[str, str]:
    """The plugin's objects and selections, each with the name of its owner."""
    page, present = _page("made", cmd), set(cmd.get_names("all"))
    for name in page.keys() - present:
        del page[name]
    return page


def claim(name: str, owner: str, cmd: Any) -> str:
    """A free name like `name` for something to be made now. An object of the user's is never replaced."""
    page, name = made(cmd), cmd.get_legal_name(name[:200])
    while name.lower() in map(str.lower, cmd.get_names("all")):
        if page.get(name) == owner:
            cmd.delete(name)
            break
        name += "_"
    page[name] = owner
    return name


def remove(owners: set[str] | None, cmd: Any) -> None:
    """Delete what was made for some owners, or with None for all."""
    for name, owner in list(made(cmd).items()):
        if owners is None or owner in owners:
            cmd.delete(name)
    made(cmd)


def set_setting(name: str, value: Any, cmd: Any) -> None:
    _page("settings", cmd).setdefault(name, cmd.get(name))
    cmd.set(name, value)


def hide(names: list[str], cmd: Any) -> None:
    for name in names:
        _page("hidden", cmd)[name] = True
        cmd.disable(name)


def keep_view(cmd: Any) -> None:
    _page("view", cmd).setdefault("view", cmd.get_view())


def put_back(cmd: Any) -> None:
    """Undo `set_setting`, `hide` and any move of the camera since `keep_view`."""
    for name, value in _page("settings", cmd).items():
        cmd.set(name, value)
    for name in _page("hidden", cmd).keys() & set(cmd.get_names("all")):
        cmd.enable(name)
    for view in _page("view", cmd).values():
        cmd.set_view(view)
    for name in ("settings", "hidden", "view"):
        _page(name, cmd).clear()


@contextmanager
def steady(cmd: Any) -> Iterator[None]:
    """Make objects without PyMOL's zooming to them, or using up its automatic colours."""
    view, colour = cmd.get_view(), cmd.get("auto_color_next")
    try:
        yield
    finally:
        cmd.set_view(view)
        cmd.set("auto_color_next", colour)
