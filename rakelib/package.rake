# frozen_string_literal: true

require_relative "package/builder"
require_relative "package/trial"

desc "Build the source gem and the precompiled gem into pkg/"
task package: %w[package:source package:platform]

namespace :package do
  gems = Package::Builder.new

  desc "Build the source gem"
  task(:source) { gems.build_source }

  desc "Build a gem that needs no Rust, for this Ruby and those in RUBIES (paths, separated by commas)"
  task :platform do
    gems.build_precompiled([RbConfig.ruby, *ENV.fetch("RUBIES", "").split(",")]) do |ruby|
      build_extension(ruby == RbConfig.ruby ? {} : { "RUBY" => ruby })
    end
  end

  desc "Install and run gpuarr outside the checkout in all three ways; CARGO_TARGET_DIR lets them share a build"
  task test: %w[test:source test:git test:platform]

  namespace :test do
    desc "Try `gem install` of the source gem"
    task(source: "package:source") { Package::Trial.run("The source gem") { _1.install_gem(gems.source_path) } }

    desc "Try Bundler with a git URL"
    task(:git) { Package::Trial.run("Bundler with a git URL", &:bundle_from_git) }

    desc "Try `gem install` of the precompiled gem, with nothing but Ruby on the PATH"
    task platform: "package:platform" do
      Package::Trial.run("The precompiled gem") do |trial|
        trial.hide_compilers
        trial.install_gem(gems.precompiled_path)
      end
    end
  end
end
