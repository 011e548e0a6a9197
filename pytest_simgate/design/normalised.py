"""Python source without its layout, comments and docstrings."""

import ast


def normalised(source: bytes | str) -> list[str]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        documented = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or ([] if node is tree else [ast.Pass()])
    return [line for line in ast.unparse(tree).splitlines() if line.strip()]
