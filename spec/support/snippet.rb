# frozen_string_literal: true

# A piece of Ruby in the documentation. A line that ends in `# => value` must give that value.
class Snippet
  ROOT = File.expand_path("../..", __dir__)
  CLAIM = /\A(?<code>\s*[^#\s].*?)\s+# => (?<claim>.+)\z/

  # Snippets name the classes with or without `Gpuarr::`.
  module Scope
    include Gpuarr

    def self.fresh_binding = binding
  end

  # The ```ruby blocks of each page, as one snippet, so that later blocks see the variables of earlier ones.
  def self.in_pages
    Dir.glob("{README.md,docs/**/*.md}", base: ROOT).filter_map do |path|
      inside = false
      lines = File.readlines(File.join(ROOT, path), chomp: true).map do |line|
        next inside ? line : "" unless line.lstrip.start_with?("```")

        inside = line.strip == "```ruby"
        ""
      end
      new(path, 1, lines) unless lines.all?(&:empty?)
    end
  end

  def self.in_yard_examples
    Dir.glob("lib/**/*.rb", base: ROOT).flat_map do |path|
      lines = File.readlines(File.join(ROOT, path), chomp: true)
      lines.each_index.select { lines[_1].match?(/\A\s*#[\s#]+@example/) }.map do |tag|
        indent = lines[tag][/\A[\s#]+/]
        body = lines.drop(tag + 1).take_while { _1.start_with?("#{indent} ") || _1.strip == "#" }
        new(path, tag + 2, body.map { _1.delete_prefix(indent) })
      end
    end
  end

  def initialize(path, first_line, lines)
    @path = path
    @first_line = first_line
    @lines = lines
  end

  def to_s = "#{@path}:#{@first_line}"

  # Runs the snippet, and gives a sentence for each claim that is false.
  def false_claims
    @false_claims = []
    scope = Scope.fresh_binding
    scope.local_variable_set(:_snippet, self)
    scope.eval(@lines.map.with_index(@first_line) { checked(_1, _2) }.join("\n"), @path, @first_line)
    @false_claims
  end

  # A claim is the value's `inspect`, an equal literal, or the class of the exception.
  def check(claim, line)
    value = begin
      yield
    rescue StandardError => e
      e
    end
    @false_claims << "#{@path}:#{line} gives #{value.inspect}, not #{claim}" unless holds?(claim, value)
    value
  end

  private

  def checked(line, number)
    match = CLAIM.match(line) or return line
    assignment, expression = match[:code].match(/\A(\s*\w+ = )?(.*)\z/).captures
    "#{assignment}_snippet.check(#{match[:claim].inspect}, #{number}) { #{expression} }"
  end

  def holds?(claim, value)
    return true if value.inspect == claim

    literal = Scope.fresh_binding.eval(claim)
    value.is_a?(Exception) ? value.instance_of?(literal) : value == literal
  rescue SyntaxError, NameError, TypeError
    false
  end
end
