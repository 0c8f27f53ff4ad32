"""Facts that hold in nearly all real rows, and the rows of other tables that break them.

Each kind of fact has a module, which proposes facts from one half of the real people. `search`
confirms them on the other half, and keeps those that a judged table breaks far more often.
"""
