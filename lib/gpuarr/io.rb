# frozen_string_literal: true

require_relative "io/files"
require_relative "io/html_table"
require_relative "io/json"

module Gpuarr
  class << self
    # Reads a +.npy+, +.npz+, +.safetensors+ or PNG file, whichever its first bytes say it is.
    # @param source [String, Pathname, #read] an IO is read from its position to the end of the +.npy+, or else its own
    # @param only [Array<String, Symbol>, String, Symbol, nil] the names of the arrays to read; by default all
    # @param max_bytes [Integer, nil] the most that the arrays may take. By default, a compressed file may expand by
    #   half of the memory that no array uses
    # @return [NArray, Hash{String => NArray}] a Hash for +.npz+ and +.safetensors+
    # @raise [FormatError] before anything is allocated, unless the damage is in the elements themselves
    # @example
    #   require "stringio"
    #   Gpuarr.save(io = StringIO.new, { weights: SFloat[1, 2] }, format: :safetensors)
    #   Gpuarr.load(StringIO.new(io.string))["weights"].to_a # => [1.0, 2.0]
    def load(source, only: nil, max_bytes: nil) = Files.load(source, only, max_bytes)

    # Writes an array, or a Hash of them. A path gets the whole new file, or keeps the old one. Waits for the values.
    # @param destination [String, Pathname, #write]
    # @param data [NArray, Hash{String, Symbol => NArray}, nil] in a PNG, {UInt8} and {UInt16} are pixels, {Bit} is
    #   black and white, and a matrix of any other real class is a heat map
    # @param format [:npy, :npz, :safetensors, :png, nil] by default the path's extension; for an IO without one,
    #   +:npy+ or for a Hash +:npz+
    # @param compress [Boolean] whether to deflate a +.npz+
    # @param range [Range, nil] the values at the two ends of a heat map's colours; by default the finite extremes
    # @param named [Hash{String, Symbol => NArray}] +data+, without its braces
    # @return [Object] the destination
    # @raise [ArgumentError] if the format has no place for the data; nothing is written then
    # @example
    #   require "stringio"
    #   Gpuarr.save(StringIO.new, DFloat.new(2, 3).seq, format: :png).string[1, 3] # => "PNG"
    def save(destination, data = nil, format: nil, compress: false, range: nil, **named)
      raise ArgumentError, "unknown keywords: #{named.keys.map(&:inspect).join(", ")}" if data && named.any?
      raise ArgumentError, "compress: is an option; to give an array that name, use braces" if compress.is_a?(NArray)

      Files.save(destination, data.nil? && named.any? ? named : data, format:, compress:, range:)
      destination
    end

    # Copies the elements of any object that exports a MemoryView, whatever their strides and byte order.
    # @param object [Object]
    # @return [NArray] of the class that the view's format stands for: {UInt8} if it has none
    # @raise [TypeError] if there is no view, or no class for its format
    # @example
    #   Gpuarr.from_memory_view(Int16[[1, 2], [3, 4]].transpose).to_a # => [[1, 3], [2, 4]]
    def from_memory_view(object) = Native.from_memory_view(object)
  end

  class NArray
    # A table of the first and last rows and columns. Waits for the device, and fetches only what it shows.
    # @return [String]
    # @example
    #   Int32[7].to_html.include?("<td>7</td>") # => true
    def to_html = HtmlTable.new(__operand, __filled?).to_s

    # How IRuby shows an array in a notebook.
    # @return [Array(String, String)] the media type, and {#to_html}
    def to_iruby = ["text/html", to_html]
  end
end
