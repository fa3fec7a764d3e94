# frozen_string_literal: true

module Bench
  # The rows of a run, and the facts about where it ran. They are saved as TSV, with the facts in comments.
  class Results
    # Later files win, so a run of gpuarr alone can be laid over an earlier run of the peers.
    def self.load(*paths)
      comments, lines = paths.flat_map { File.readlines(_1, chomp: true) }.partition { _1.start_with?("#") }
      rows = lines.grep_v(/\Aname\t/).map do |line|
        name, library, *numbers, problem = line.split("\t", -1)
        microseconds, first_ms, bytes = numbers.map { Float(_1, exception: false) }
        Row.new(name:, library:, microseconds:, first_ms:, bytes:, problem: (problem unless problem.empty?))
      end
      new(comments.to_h { _1.delete_prefix("# ").split(": ", 2) }, rows)
    end

    def self.geometric_mean(values) = (Math.exp(values.sum { Math.log(_1) } / values.size) if values.any?)

    attr_reader :facts

    def initialize(facts, rows = [])
      @facts = facts
      @rows = rows.to_h { [[_1.name, _1.library], _1] }
    end

    def rows = @rows.values

    def names = rows.select(&:microseconds).map(&:name).uniq

    def libraries = rows.map(&:library).uniq

    def peers = Library::PEERS & libraries

    def [](name, library = "gpuarr") = @rows[[name, library]]

    def time(name, library = "gpuarr") = self[name, library]&.microseconds

    # How many times longer than gpuarr the fastest of +others+ takes.
    def speedup(name, others) = time(name) && others.filter_map { time(name, _1) }.min&./(time(name))

    def mean_speedup(others, among = names) = Results.geometric_mean(among.filter_map { speedup(_1, others) })

    # Rows that are added later go to the file at once, so a run that is cut off keeps what it has measured.
    def save(path)
      @path = path
      File.write(path, [*facts.map { "# #{_1}: #{_2}\n" }, line(Row.members), *rows.map { line(_1) }].join)
    end

    def add(row)
      @rows[[row.name, row.library]] = row
      File.write(@path, line(row), mode: "a") if @path
    end

    private

    def line(cells) = "#{cells.map { _1.is_a?(Float) ? _1.round(4) : _1 }.join("\t")}\n"
  end
end
