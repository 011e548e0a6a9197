from pytest_simgate.cli import main

raise SystemExit(main())
