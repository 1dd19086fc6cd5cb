"""An option, and a job's settings: its options with their checked values."""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar, overload

from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import quoted
from sitemapsmith.options.kinds import Kind

T = TypeVar("T")
V = TypeVar("V")


class Option(Generic[T]):
    """An attribute of a `Settings` class. On an instance it is the checked value.

    `placeholder` stands for the value in `--help`, if the kind's own would say too little.
    A `negatable` switch also has a flag that turns it off. `variable` names an environment
    variable that the command line falls back on. Messages never show a `secret` value.
    """

    @overload
    def __init__(self: "Option[V]", kind: Kind[V], help: str, default: V, **more: Any) -> None: ...
    @overload
    def __init__(
        self: "Option[V]", kind: Kind[V], help: str, *, required: Literal[True], **more: Any
    ) -> None: ...
    @overload
    def __init__(self: "Option[V | None]", kind: Kind[V], help: str, **more: Any) -> None: ...
    def __init__(  # type: ignore[misc]
        self,
        kind: Kind[Any],
        help: str,
        default: Any = None,
        *,
        required: bool = False,
        placeholder: str = "",
        negatable: bool = False,
        variable: str = "",
        secret: bool = False,
    ) -> None:
        self.kind = kind
        self.help = help
        self.default = default
        self.required = required
        self.placeholder = placeholder or kind.placeholder
        self.negatable = negatable
        self.variable = variable
        self.secret = secret

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, settings: None, owner: type) -> Self: ...
    @overload
    def __get__(self, settings: "Settings", owner: type) -> T: ...
    def __get__(self, settings: "Settings | None", owner: type) -> Any:
        return self if settings is None else self.default

    def checked(self, value: object) -> Any:
        """The value in the form that the core works with."""
        try:
            return self.kind.convert(value)
        except (TypeError, ValueError):
            shown = "" if self.secret else f", not {quoted(value)}"
            raise self.error(f"must be {self.kind.description}{shown}") from None

    def error(self, problem: str) -> ConfigError:
        """The error to raise for a wrong value. Its message starts with the option's name."""
        return ConfigError(f"`{self.name}` {problem}", code="option-invalid")


class Settings:
    """Options, checked before anything is read or written. None stands for the default.

    A subclass declares its options as attributes, and inherits those of its bases.
    """

    options: ClassVar[dict[str, Option[Any]]] = {}
    # Inherited options that the job works out for itself, so that no front end offers them.
    not_offered: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.options = {}
        for base in cls.__mro__:
            for name, value in vars(base).items():
                if isinstance(value, Option):
                    cls.options.setdefault(name, value)

    def __init__(self, **values: object) -> None:
        for name in values.keys() - self.options.keys():
            raise TypeError(f"unexpected keyword argument {name!r}")
        self.given: dict[str, Any] = {
            name: value for name, value in values.items() if value is not None
        }
        for name, declared in self.options.items():
            if name in self.given:
                self.given[name] = declared.checked(self.given[name])
                setattr(self, name, self.given[name])
            elif declared.required:
                raise declared.error("is required")
        self.check()

    def check(self) -> None:
        """Check what no kind can, such as how two options go together. Call `super` first."""

    @classmethod
    def offered(cls) -> Mapping[str, Option[Any]]:
        """The options that a user can give, the class's own first."""
        hidden = {name for base in cls.__mro__ for name in vars(base).get("not_offered", ())}
        return {name: option for name, option in cls.options.items() if name not in hidden}

    def given_for(self, other: "type[Settings]") -> dict[str, Any]:
        """The given options that another class has too, to pass on as keyword arguments."""
        return {name: value for name, value in self.given.items() if name in other.options}
