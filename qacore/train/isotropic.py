"""3 x 3 x 3 filters that look the same along every axis, which spares learning each orientation apart.

The 27 taps form four shells: the centre, 6 faces, 12 edges and 8 corners.
"""

import torch
from torch import Tensor, nn

from qacore.voxel.density import cube

_SHELL = (cube(3, torch.device("cpu")) != 1).sum(1)
_SIZES = (1, 6, 12, 8)


def towards_isotropic(filters: Tensor, freedom: float) -> Tensor:
    """Average the taps of each shell, and keep `freedom` of their differences."""
    same = (_SHELL[:, None] == _SHELL).float()
    mixing = torch.lerp(same / same.sum(0), torch.eye(27), freedom).to(filters)
    return (filters.reshape(-1, 27) @ mixing).view(filters.shape)


class IsotropicConv(nn.Linear):
    """A stand-in for a Conv3d in training, with one weight a shell, at a seventh of the cost."""

    def __init__(self, conv: nn.Conv3d) -> None:
        super().__init__(len(_SIZES) * conv.in_channels, conv.out_channels, device=conv.weight.device)

    def forward(self, grids: Tensor) -> Tensor:
        shells = [grids.permute(0, 2, 3, 4, 1)]
        for axis in (1, 2, 3):
            length = shells[0].shape[axis] - 2
            centres = [shell.narrow(axis, 1, length) for shell in shells]
            sides = [shell.narrow(axis, 0, length) + shell.narrow(axis, 2, length) for shell in shells]
            shells = [centres[0], *map(torch.add, centres[1:], sides), sides[-1]]
        means = torch.cat([shell / size for shell, size in zip(shells, _SIZES, strict=True)], 4)
        return super().forward(means).permute(0, 4, 1, 2, 3)

    @torch.no_grad()
    def write_to(self, conv: nn.Conv3d) -> None:
        by_shell = self.weight.unflatten(1, (len(_SIZES), -1)).mT / self.weight.new_tensor(_SIZES)
        conv.load_state_dict({"weight": by_shell[:, :, _SHELL].view(conv.weight.shape), "bias": self.bias})

    @torch.no_grad()
    def read_from(self, conv: nn.Conv3d) -> None:
        """Take the nearest isotropic filters."""
        sums = [conv.weight.flatten(2)[:, :, shell == _SHELL].sum(2) for shell in range(len(_SIZES))]
        self.load_state_dict({"weight": torch.cat(sums, 1), "bias": conv.bias})
