"""AdamP (Heo et al., 2021), fit for a GPU."""

import math

import torch
from adamp import AdamP
from torch import Tensor


class BranchlessAdamP(AdamP):  # type: ignore[misc]
    """The same steps as the authors' class, whose `if` waits for the GPU twice for each matrix."""

    def _projection(
        self,
        weights: Tensor,
        gradient: Tensor,
        step: Tensor,
        delta: float,
        ratio: float,
        eps: float,
    ) -> tuple[Tensor, Tensor]:
        """The step and a factor for weight decay.

        Where the gradient is nearly at right angles to each row of the weights, or else to the
        whole, their scale does not matter, and the step loses the part that would change it.
        """
        rows, slopes, steps = (part.detach().flatten(1) for part in (weights, gradient, step))
        products = (rows, rows), (slopes, slopes), (rows, slopes), (rows, steps)
        by_row = torch.stack([torch.linalg.vecdot(*pair) for pair in products])
        radial, decay = rows.new_zeros(()), rows.new_ones(())
        for sums, size in ((by_row.sum(dim=1), rows.numel()), (by_row, rows.shape[1])):
            length, slope_length = sums[:2].sqrt().clamp(min=eps)
            scale_free = (sums[2] / length / slope_length).abs().max() < delta / math.sqrt(size)
            radial = torch.where(scale_free, sums[3] / length.square(), radial)
            decay = decay.masked_fill(scale_free, ratio)
        return steps.addcmul(rows, radial.view(-1, 1), value=-1).view_as(step), decay
