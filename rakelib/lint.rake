# frozen_string_literal: true

desc "Run every linter"
task lint: %w[lint:rustfmt lint:rubocop lint:rbs lint:clippy]

namespace :lint do
  desc "Check the formatting of the Rust code"
  task(:rustfmt) { sh "cargo fmt --all --check" }

  desc "Run clippy, with warnings denied"
  task(:clippy) { sh "cargo clippy --release --workspace --all-targets -- --deny warnings" }

  desc "Run RuboCop"
  task(:rubocop) { sh "rubocop" }

  desc "Validate the signatures in sig/"
  task(:rbs) { ruby Gem.bin_path("rbs", "rbs"), "-I", "sig", "validate", "--silent" }
end
