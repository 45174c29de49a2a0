/** A record's text, such as a device's name, made inert for Markdown, HTML and Vue. */
export const asText = (text: string): string =>
  text
    .replace(/\s+/g, ' ')
    .replace(/[<>&|*_`[\]\\$"]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/\{/g, '{&#8203;');

export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
