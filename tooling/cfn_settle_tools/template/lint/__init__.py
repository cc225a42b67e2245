"""The pack's cfn-lint rules, in one module for each subject. `rules` lists them."""
