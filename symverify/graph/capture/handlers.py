"""Whether an exception would be caught inside the call. If so, raising one is a branch."""

import contextlib
import sys
from types import FrameType
from typing import Any

from symverify.graph.capture.bytecode import way_out
from symverify.graph.capture.origins import is_numerical, is_within, package_of

# The capture itself, and Torch's operators such as `//`, which catch only errors of type.
_NEVER_CATCHING = ("symverify.graph", "torch._tensor")


class Handlers:
    """The `try` and `with` blocks that are open in the frames below `outermost`."""

    def __init__(self, outermost: FrameType) -> None:
        self._outermost = outermost
        self._managers: dict[FrameType | None, list[Any]] = {}

    def note(self, called: FrameType) -> None:
        """Follow the context managers that each frame enters and leaves."""
        code = called.f_code
        if code.co_name not in ("__enter__", "__exit__") or not code.co_argcount:
            return
        manager, entered = (
            called.f_locals[code.co_varnames[0]],
            self._managers.pop(called.f_back, []),
        )
        if code.co_name == "__enter__":
            entered.append(manager)
        else:
            entered = [other for other in entered if other is not manager]
        if entered:  # a frame that is kept keeps its tensors
            self._managers[called.f_back] = entered

    def may_catch(self) -> bool:
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame is not self._outermost:
            if not is_within(package_of(frame), _NEVER_CATCHING) and self._catches(frame):
                return True
            frame = frame.f_back
        return False

    def _catches(self, frame: FrameType) -> bool:
        blocks = way_out(frame.f_code, frame.f_lasti)
        if blocks is None:
            return True
        if not blocks or is_numerical(package_of(frame)):
            return False
        entered = self._managers.get(frame, [])
        return len(entered) < blocks or not all(map(self._lets_through, entered))

    def _lets_through(self, manager: Any) -> bool:
        kind = type(manager)
        if kind is contextlib._GeneratorContextManager:
            return manager.gen.gi_frame is not None and not self._catches(manager.gen.gi_frame)
        return kind is contextlib.nullcontext or is_numerical(kind.__module__)
