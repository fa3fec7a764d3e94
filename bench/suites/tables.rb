# frozen_string_literal: true

require "tmpdir"
require_relative "../harness/suite"

module Bench
  # Loading and saving CSV beside pandas, and +parse+ beside Numo.
  class Tables < Suite
    COLUMNS = 8
    # Each gives a cell from a random number below 1 and the column.
    CELLS = {
      "17 digits" => ->(value, _) { value.to_s },
      "4 decimals" => ->(value, _) { format("%.4f", value * 100) },
      "whole" => ->(value, _) { (value * 100_000).to_i },
      "decimal commas" => ->(value, _) { format("%.2f", value * 100).tr(".", ",") },
      "text" => ->(value, column) { column < 2 ? %("Town #{(value * 1000).to_i}, North") : format("%.2f", value * 100) }
    }.freeze
    # A file repeats this many rows, which are quick to make and too many for a branch predictor to learn.
    DISTINCT_ROWS = 50_000
    PARSED_ROWS = 100_000
    # The kernel counts a process's peak afresh after a 5 is written there.
    PEAK = {
      ruby: <<~RUBY,
        require "gpuarr"
        kilobytes = ->(name) { File.read("/proc/self/status")[/\#{name}:\\s*(\\d+)/, 1].to_i }
        File.write("/proc/self/clear_refs", "5")
        before = kilobytes["VmRSS"]
        %s
        puts (kilobytes["VmHWM"] - before) * 1024
      RUBY
      python: <<~PYTHON
        import pandas, re
        kilobytes = lambda name: int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
        open("/proc/self/clear_refs", "w", 1).write("5\\n")
        before = kilobytes("VmRSS")
        %s
        print((kilobytes("VmHWM") - before) * 1024)
      PYTHON
    }.freeze

    private

    def rows = Integer(@options.fetch("ROWS", 1_000_000))

    def device = "cpu"

    def ours = Library.new("gpuarr-cpu")

    def measure
      libraries = [ours, *peers(%w[pandas numo])]
      Dir.mktmpdir do |folder|
        choose("ONLY", CELLS.keys).each do |name|
          path = write(File.join(folder, "table.csv"), name)
          @peaks = (libraries.reject { _1.name == "numo" }).to_h { [["load #{name}", _1.name], peak(_1, path, name)] }
          time_on(libraries, [loading(path, name), saving(path, name), parsing(path, name)].compact, seconds: 1.5,
                                                                                                     warm_up: 0.2)
        end
      end
    end

    def record(row) = super(row.tap { _1.bytes = @peaks[[_1.name, _1.library]] })

    def separator(name) = name == "decimal commas" ? ";" : ","

    def write(path, name)
      random = Random.new(1)
      lines = Array.new([rows, DISTINCT_ROWS].min) do
        Array.new(COLUMNS) { CELLS[name].call(random.rand, _1) }.join(separator(name))
      end
      File.open(path, "w") { _1.puts(("a".."z").first(COLUMNS).join(separator(name)), lines.cycle.first(rows)) }
      path
    end

    def load_in(language, path, name)
      return "Gpuarr.load(#{path.inspect})" if language == :ruby

      "pandas.read_csv(#{path.inspect}#{", sep=';', decimal=','" if separator(name) == ";"})"
    end

    def peak(library, path, name)
      language = library.ours? ? :ruby : :python
      Integer(library.output_of(format(PEAK[language], load_in(language, path, name))))
    end

    def loading(path, name)
      work = load_in(:ruby, path, name)
      last = File.read(path, 40, File.size(path) - 40).split(separator(name)).last.tr(",", ".").to_f
      { name: "load #{name}", python: { setup: "import pandas", work: load_in(:python, path, name) },
        "gpuarr-cpu": { setup: "", work:, check: "#{work}['h'].then { _1.size == #{rows} && _1[-1] == #{last} }" } }
    end

    # Each call writes a new file, since gpuarr waits for the disk before it replaces one and pandas does not.
    def saving(path, name)
      return if separator(name) == ";"

      copy = "#{path}.copy.csv".inspect
      save = "Gpuarr.save(#{copy}, table)"
      { name: "save #{name}",
        "gpuarr-cpu": { setup: "table = #{load_in(:ruby, path, name)}", work: "File.delete(#{save})",
                        check: "Gpuarr.load(#{save}) == table && File.delete(#{copy})" },
        python: { setup: "import os, pandas; table = #{load_in(:python, path, name)}",
                  work: "table.to_csv(#{copy}, index=False), os.remove(#{copy})" } }
    end

    def parsing(path, name)
      return if ["decimal commas", "text"].include?(name)

      setup = "text = File.foreach(#{path.inspect}).first(#{PARSED_ROWS + 1}).drop(1).join.tr(',', ' ')"
      { name: "parse #{name}", ruby: { setup:, work: "XM::DFloat.parse(text)" } }
    end

    def report(results)
      libraries = [ours.name, *results.peers]
      lines = results.names.group_by { _1[/\w+/] }.values.flatten.map do |name|
        times = libraries.map { results.time(name, _1)&./(1000) }
        peaks = libraries.map { results[name, _1]&.bytes&./(1e6) }
        [name, *times, times.first && times.drop(1).compact.min&./(times.first), *peaks]
      end
      table(["case", *libraries.map { "#{_1}, ms" }, "speed-up", *libraries.map { "#{_1}, peak MB" }], lines)
    end
  end
end
