"""qacore's commands for ChimeraX. Torch loads with the first one used."""

from typing import Any

from chimerax.core.toolshed import BundleAPI


class _QacoreAPI(BundleAPI):
    api_version = 1

    @staticmethod
    def register_command(bundle_info: Any, command_info: Any, logger: Any) -> None:
        from .registering import register_command

        register_command(command_info.name, command_info.synopsis, logger)


bundle_api = _QacoreAPI()
