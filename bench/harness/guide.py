"""The CPU profile that guides the compiler in release builds."""

from collections.abc import Iterator

from .report import Table
from .rig import ATTRIBUTES, ROOT, Rig, background, run
from .servers import Traffic, real_servers


def profile(rig: Rig) -> Iterator[Table]:
    """Rewrite cmd/nextwhen/release.pgo from serving, training and predicting. Runs only if named."""
    profiled = rig.build("profiled", "build", "./bench/profiled")
    plain, watching, training, predicting = parts = [rig.scratch / f"{number}.prof" for number in range(4)]
    with real_servers(rig) as servers:
        for part, traffic in (plain, Traffic(2_000_000)), (watching, Traffic(500_000, attributes=True)):
            deployment = servers.deploy(traffic)
            if traffic.attributes:
                deployment.set(output_watch="t01:1h")
            with background(profiled, part, "serve", "--role=predict", "--listen=127.0.0.1:0", env=deployment.env) as processor:
                servers.drain(deployment, traffic, processor)
                processor.process.terminate()
                processor.process.wait()
    events = rig.events_with_attributes(300)
    run(profiled, training, "train", events, "--attribute", ATTRIBUTES, "--watch=t01:1h", "-o", rig.last_model)
    run(profiled, predicting, "predict", rig.model("attention"), rig.events(5000), keep=False)
    run("go", "tool", "pprof", "-proto", "-output", ROOT / "cmd/nextwhen/release.pgo", *parts)
    yield from ()
