"""Deep joint distribution optimal transport (Damodaran et al., 2018)."""

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.transport import joint_transport


class DeepJDOT(Method):
    """Pair each batch's source and target images by features and labels. Then draw each pair together in both."""

    def __init__(self, setup: Setup, weight: float, label_weight: float, source_share: float, rate: float) -> None:
        super().__init__(setup)
        self.weight, self.label_weight, self.source_share = weight, label_weight, source_share
        self.rates = {"encoder": rate, "head": rate}

    def stages(self) -> list[Stage]:
        transport = Stage("transport", self.adapt, 1 - self.source_share, rates=self.rates, capturable=False)
        return [self.source_stage(self.source_share), transport]

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.passes(batch)
        task = self.task.loss(source.logits, batch.labels)
        sides = gather(source.features), gather(batch.labels), gather(target.features), gather(target.logits)
        transport = joint_transport(*sides, self.weight, self.label_weight)
        self.update(task + transport, "encoder", "head")
        return {"task": task, "transport": transport}
