# frozen_string_literal: true

namespace :conformance do
  desc "Record the conformance cases from an installed Numo; SEED, AREAS (with commas) and OUT (a folder) are optional"
  task :record do
    # glibc reads its tunables as a process starts, so the recorder needs one of its own.
    sh({ "GLIBC_TUNABLES" => "glibc.malloc.tcache_count=0" }, RbConfig.ruby, "-W0", "spec/recorder/record.rb")
  end
end
