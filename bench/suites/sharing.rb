# frozen_string_literal: true

require_relative "../harness/suite"

module Bench
  # How gpuarr shares a process and a machine: threads, memory, and a GPU that others have nearly filled.
  class Sharing < Suite
    PARTS = %w[threads memory small_gpu].freeze
    SCENARIOS = File.expand_path("../workloads/sharing.rb", __dir__)
    THREADS = %w[sums_beside_busy sleeper small_beside_svd many_svds].freeze
    MEMORY = %w[freed_batches copied_heads sliding_window running_total].freeze
    FREE_MB = 1700

    def run
      puts "", facts.map { "#{_1}: #{_2}" }.join(", "), ""
      choose("ONLY", PARTS).each { send(_1) }
    end

    private

    def numo = peers(%w[numo]).to_h { [_1.name, [_1, {}]] }

    def threads = compare("threads", THREADS, "gpuarr" => [ours, {}], **numo)

    def memory
      compare("memory", MEMORY, "gpuarr" => [ours, {}], "unfused" => [ours, { "GPUARR_FUSION" => "off" }], **numo)
    end

    def small_gpu
      return unless cuda?

      Open3.popen2(*Library::RUBY, "-rgpuarr", "-r#{SCENARIOS}", "-e", "Scenarios.fill_gpu(#{FREE_MB})") do |_, output|
        abort "the GPU could not be filled" unless output.gets
        compare("#{FREE_MB} MB free", %w[three_arrays thrice_the_room], "gpuarr" => [ours, {}],
                                                                        "CPU" => [ours, { "GPUARR_DEVICE" => "cpu" }])
      end
    end

    # Each scenario runs in a new process, and gives a Hash of figures.
    def compare(title, scenarios, columns)
      rows = scenarios.flat_map do |scenario|
        figures = columns.values.map do |library, variables|
          load = library.ours? ? "require 'gpuarr'; XM = Gpuarr" : "require 'numo/narray'; XM = Numo"
          JSON.parse(library.output_of("#{load}; load '#{SCENARIOS}'; puts Scenarios.#{scenario}.to_json", variables))
        end
        figures.first.keys.map { |name| [name, *figures.map { _1[name] }] }
      end
      table([title, *columns.keys], rows)
    end
  end
end
