"""The steps of the GitHub action in action.yml.

They run from the action's checkout on a bare Python, since a failed install must be reported too.
So all but `compares` import nothing but the standard library.
"""
