import DefaultTheme from 'vitepress/theme';
// After the theme, whose rules it overrides.
import './style.css';

export default DefaultTheme;
