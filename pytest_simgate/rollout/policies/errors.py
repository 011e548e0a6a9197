from pytest_simgate.errors import SimgateError


class PolicyError(SimgateError):
    """The policy gave no usable answer. The case is an error, never a failed episode."""
